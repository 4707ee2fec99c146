// Adds each group of `span` rows of a table to one row of another.

struct Parameters {
    rows: u32,
    // In vec4s, as is `offset`, where the sums begin.
    columns: u32,
    span: u32,
    offset: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> table: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> sums: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let cell = thread_index(id);
    let first = cell / parameters.columns * parameters.span;
    if first >= parameters.rows {
        return;
    }
    var sum = vec4(0.0);
    for (var row = first; row < min(first + parameters.span, parameters.rows); row++) {
        sum += table[row * parameters.columns + cell % parameters.columns];
    }
    sums[parameters.offset + cell] += sum;
}
