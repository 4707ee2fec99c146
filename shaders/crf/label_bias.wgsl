// Scores plus a constant for each true label. A thread takes four.

struct Parameters {
    on_background: f32,
    on_foreground: f32,
    on_void: f32,
}

@group(0) @binding(1) var<storage, read> scores: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> biased: array<vec4<f32>>;

fn run(four: u32) {
    let labels = unpacked(truth[four]);
    let known = select(vec4(parameters.on_background), vec4(parameters.on_foreground), labels == vec4(FOREGROUND));
    biased[four] = scores[four] + select(known, vec4(parameters.on_void), labels == vec4(VOID));
}
