// Labels the values that are above a half. A thread takes four.

@group(0) @binding(1) var<storage, read> values: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> labels: array<u32>;

fn run(four: u32) {
    labels[four] = packed(vec4<u32>(values[four] > vec4(0.5)));
}
