// Adds two arrays. A thread takes four values.

@group(0) @binding(1) var<storage, read> first: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> second: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> sums: array<vec4<f32>>;

fn run(four: u32) {
    sums[four] = first[four] + second[four];
}
