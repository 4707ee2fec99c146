// `x Φ(x)`, with the normal distribution's tail from formula 7.1.26 of Abramowitz and Stegun. A thread takes 4 values.

struct Parameters {
    fours: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read_write> values: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let four = thread_index(id);
    if four < parameters.fours {
        let x = values[four];
        let t = 1.0 / (1.0 + 0.3275911 * sqrt(0.5) * abs(x));
        let series = (((1.0614054 * t - 1.453152) * t + 1.4214138) * t - 0.28449672) * t + 0.2548296;
        let tails = series * t * exp(-0.5 * x * x);
        values[four] = max(x, vec4(0.0)) - 0.5 * abs(x) * tails;
    }
}
