// Replaces each wrong pixel's score by the derivative of the hinge: 1 on a false positive, −1 on a false negative.

struct Parameters {
    count: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> labels: array<u32>;
@group(0) @binding(2) var<storage, read> picks: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> outputs: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = thread_index(id);
    if row < parameters.count {
        outputs[16u * row] = f32(labels[picks[row].x]) * 2.0 - 1.0;
    }
}
