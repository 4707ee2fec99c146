// Scans each thread's run of values, starting from the scanned total of the runs before it.

@group(0) @binding(1) var<storage, read_write> values: array<Fixed>;
@group(0) @binding(2) var<storage, read> totals: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    if thread * ITEMS >= parameters.len {
        return;
    }
    var total = ZERO;
    if thread > 0u {
        total = totals[thread - 1u];
    }
    for (var item = thread * ITEMS; item < min((thread + 1u) * ITEMS, parameters.len); item++) {
        total = combine(total, values[position(item)]);
        values[position(item)] = total;
    }
}
