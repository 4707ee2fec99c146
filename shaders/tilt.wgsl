// Scores plus a constant for each true label.

struct Parameters {
    pixels: u32,
    on_background: f32,
    on_foreground: f32,
    on_void: f32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> tilted: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let label = truth[pixel];
    let known = select(parameters.on_background, parameters.on_foreground, label == FOREGROUND);
    tilted[pixel] = scores[pixel] + select(known, parameters.on_void, label == VOID);
}
