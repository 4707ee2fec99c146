// Rows times a matrix: a layer forward, or its deltas backward. A thread takes 4 rows and 16 outputs, and a whole
// workgroup reads the same weights.

const HIDDEN: u32 = 0u;
const LAST: u32 = 1u;
// The output holds the layer's input, and is replaced by its deltas.
const BACKWARD: u32 = 2u;

@group(0) @binding(2) var<storage, read> weights: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

fn weight_block(first: u32) -> mat4x4<f32> {
    let step = parameters.outputs;
    return mat4x4(weights[first], weights[first + step], weights[first + 2u * step], weights[first + 3u * step]);
}

fn finish(row: u32, column: u32, sum: vec4<f32>) {
    if row >= parameters.rows {
        return;
    }
    let cell = row * parameters.outputs + column;
    if parameters.mode == BACKWARD {
        output[cell] = select(vec4(0.0), sum, output[cell] > vec4(0.0));
    } else {
        let value = sum + weights[parameters.extra + 4u * parameters.inputs * parameters.outputs + column];
        output[cell] = select(max(value, vec4(0.0)), value, parameters.mode == LAST);
    }
}

fn finish_block(row: u32, column: u32, sums: mat4x4<f32>) {
    finish(row, column, sums[0]);
    finish(row + 1u, column, sums[1]);
    finish(row + 2u, column, sums[2]);
    finish(row + 3u, column, sums[3]);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let blocks = parameters.outputs / 4u;
    let column = workgroup_index(id) % blocks * 4u;
    let row = (workgroup_index(id) / blocks * WORKGROUP + lane) * 4u;
    var a = mat4x4<f32>();
    var b = a;
    var c = a;
    var d = a;
    for (var k = 0u; k < parameters.inputs; k++) {
        let values = input_block(row, k);
        let first = parameters.extra + 4u * k * parameters.outputs + column;
        a += weight_block(first) * values;
        b += weight_block(first + 1u) * values;
        c += weight_block(first + 2u) * values;
        d += weight_block(first + 3u) * values;
    }
    finish_block(row, column, a);
    finish_block(row, column + 1u, b);
    finish_block(row, column + 2u, c);
    finish_block(row, column + 3u, d);
}
