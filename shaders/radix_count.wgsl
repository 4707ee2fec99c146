// Counts each digit in each tile. With `radix_scatter`, one pass of the twin of `radix_sort`.

@group(0) @binding(2) var<storage, read_write> counts: array<vec2<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = workgroup_index(id);
    count_run(run_of(tile, lane), lane);
    workgroupBarrier();
    if lane < DIGITS && tile < parameters.tiles {
        var total = 0u;
        for (var column = 0u; column < WORKGROUP; column++) {
            total += table[lane * WORKGROUP + column];
        }
        counts[lane * parameters.tiles + tile] = vec2(total, 0u);
    }
}
