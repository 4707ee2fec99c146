// Adds a constant to an array, and then multiplies it by another. A thread takes four values.

struct Parameters {
    shift: f32,
    factor: f32,
}

@group(0) @binding(1) var<storage, read> values: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> rescaled: array<vec4<f32>>;

fn run(four: u32) {
    rescaled[four] = (values[four] + parameters.shift) * parameters.factor;
}
