// Standardises each column, and applies each row's gain and bias.

const EPSILON: f32 = 1e-6;

// The gains and then the biases.
@group(0) @binding(1) var<storage, read> norm: array<f32>;
@group(0) @binding(2) var<storage, read> input: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    if is_spare(id) {
        return;
    }
    let top = column_top(id, lane);
    var sum = vec4(0.0);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        sum += input[top + row * row_length()];
    }
    let mean = combine(lane, sum, true) / f32(parameters.rows);
    var squares = vec4(0.0);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        let offset = input[top + row * row_length()] - mean;
        squares += offset * offset;
    }
    let scale = inverseSqrt(combine(lane, squares, true) / f32(parameters.rows) + EPSILON);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        let cell = top + row * row_length();
        output[cell] = (input[cell] - mean) * scale * norm[row] + norm[parameters.rows + row];
    }
}
