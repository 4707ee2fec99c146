// An affine map of each column of a matrix.

struct Parameters {
    rows: u32,
    inner: u32,
    columns: u32,
    // 0 to store the result as it is, or one of the two below.
    finish: u32,
}

const GELU: u32 = 1u;
// The result is added to what the output holds.
const ADD: u32 = 2u;

// A row of weights for each output, and then the biases.
@group(0) @binding(1) var<storage, read> weights: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> input: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

fn left_four(row: u32, k: u32) -> vec4<f32> {
    return weights[(row * parameters.inner + k) / 4u];
}

fn right_four(k: u32, column: u32) -> vec4<f32> {
    return input[(k * parameters.columns + column) / 4u];
}

// `x Φ(x)`, with the normal distribution's tail from formula 7.1.26 of Abramowitz and Stegun.
fn gelu(x: vec4<f32>) -> vec4<f32> {
    let t = 1.0 / (1.0 + 0.3275911 * sqrt(0.5) * abs(x));
    let series = (((1.0614054 * t - 1.453152) * t + 1.4214138) * t - 0.28449672) * t + 0.2548296;
    return max(x, vec4(0.0)) - 0.5 * abs(x) * series * t * exp(-0.5 * x * x);
}

fn store_four(row: u32, column: u32, sums: vec4<f32>) {
    let cell = (row * parameters.columns + column) / 4u;
    var value = sums + weights[(parameters.rows * parameters.inner + row) / 4u][row % 4u];
    if parameters.finish == GELU {
        value = gelu(value);
    } else if parameters.finish == ADD {
        value += output[cell];
    }
    output[cell] = value;
}
