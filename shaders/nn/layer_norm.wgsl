// Standardises each column, and applies each row's gain and bias. A workgroup takes 16 columns, and a thread 4 of them
// in every 64th row.

struct Parameters {
    rows: u32,
    columns: u32,
}

const EPSILON: f32 = 1e-6;
// The threads of a workgroup, across and down.
const ACROSS: u32 = 4u;
const DOWN: u32 = GROUP / ACROSS;

// The gains and then the biases.
@group(0) @binding(1) var<storage, read> norm: array<f32>;
@group(0) @binding(2) var<storage, read> input: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

fn run(item: u32, thread: Thread) {
    let lane = thread.lane;
    let top = item * ACROSS + lane % ACROSS;
    let stride = parameters.columns / 4u;
    var sum = vec4(0.0);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        sum += input[top + row * stride];
    }
    let mean = group_sum(lane, sum, ACROSS) / f32(parameters.rows);
    var squares = vec4(0.0);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        let offset = input[top + row * stride] - mean;
        squares += offset * offset;
    }
    let scale = inverseSqrt(group_sum(lane, squares, ACROSS) / f32(parameters.rows) + EPSILON);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        let cell = top + row * stride;
        output[cell] = (input[cell] - mean) * scale * norm[row] + norm[parameters.rows + row];
    }
}
