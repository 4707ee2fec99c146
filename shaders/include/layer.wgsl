// One layer of the net, applied to rows of a table. Lengths and offsets other than of rows are in vec4s.
// A layer's matrix has a row for each input, and then its biases. Its outputs are padded to a multiple of 16.

struct Parameters {
    rows: u32,
    inputs: u32,
    outputs: u32,
    // The first row of `input` to read.
    first_row: u32,
    // `dense_layer`: where the matrix begins. `weight_gradient`: the rows that a thread sums over.
    extra: u32,
    // `dense_layer`: which of its three uses this is.
    mode: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> input: array<vec4<f32>>;

// The same four inputs of four rows. The last row stands for those beyond it.
fn input_block(row: u32, column: u32) -> mat4x4<f32> {
    let rows = parameters.first_row + min(row + vec4(0u, 1u, 2u, 3u), vec4(parameters.rows - 1u));
    let cells = rows * parameters.inputs + column;
    return mat4x4(input[cells.x], input[cells.y], input[cells.z], input[cells.w]);
}
