// Combines each thread's run of values. With `scan_apply`, the twin of `prefix_sum` and `running_maximum`.

@group(0) @binding(1) var<storage, read> values: array<Fixed>;
@group(0) @binding(2) var<storage, read_write> totals: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    if thread * ITEMS >= parameters.len {
        return;
    }
    var total = ZERO;
    for (var item = thread * ITEMS; item < min((thread + 1u) * ITEMS, parameters.len); item++) {
        total = combine(total, values[position(item)]);
    }
    totals[thread] = total;
}
