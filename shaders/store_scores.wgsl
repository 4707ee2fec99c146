// Copies the last layer's output, whose rows are padded to 16, to the picked pixels.

struct Parameters {
    count: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> outputs: array<f32>;
@group(0) @binding(2) var<storage, read> picks: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> scores: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = thread_index(id);
    if row < parameters.count {
        scores[picks[row].x] = outputs[16u * row];
    }
}
