// Replaces each row's score by the derivative of its log loss.

struct Parameters {
    count: u32,
    first_row: u32,
    offset: f32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> labels: array<u32>;
@group(0) @binding(2) var<storage, read_write> outputs: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = thread_index(id);
    if row >= parameters.count {
        return;
    }
    let odds = clamp(outputs[16u * row] + parameters.offset, -40.0, 40.0);
    outputs[16u * row] = 1.0 / (1.0 + exp(-odds)) - f32(labels[parameters.first_row + row]);
}
