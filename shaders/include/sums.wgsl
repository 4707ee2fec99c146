// Sums of floats over a workgroup, by a fixed tree, so that they are the same on every run.

const GROUP: u32 = 256u;

var<workgroup> partial_sums: array<vec4<f32>, GROUP>;

// The sum over the threads whose lanes are equal modulo `columns`, which is a power of two. All threads must call it.
fn group_sum(lane: u32, own: vec4<f32>, columns: u32) -> vec4<f32> {
    workgroupBarrier();
    partial_sums[lane] = own;
    for (var reach = GROUP / 2u; reach >= columns; reach /= 2u) {
        workgroupBarrier();
        if lane < reach {
            partial_sums[lane] += partial_sums[lane + reach];
        }
    }
    workgroupBarrier();
    return partial_sums[lane % columns];
}
