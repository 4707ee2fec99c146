// The gradient of a layer's matrix, in parts that each sum over some rows. A thread takes 4 inputs and 16 outputs.
// The biases are the weights of one more block of inputs, which is all ones.

@group(0) @binding(2) var<storage, read> deltas: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> partials: array<vec4<f32>>;

fn delta(row: u32, column: u32) -> vec4<f32> {
    return select(vec4(0.0), deltas[min(row, parameters.rows - 1u) * parameters.outputs + column], row < parameters.rows);
}

fn delta_block(row: u32, column: u32) -> mat4x4<f32> {
    return mat4x4(delta(row, column), delta(row + 1u, column), delta(row + 2u, column), delta(row + 3u, column));
}

fn store_block(first: u32, sums: mat4x4<f32>) {
    partials[first] = sums[0];
    partials[first + parameters.outputs] = sums[1];
    partials[first + 2u * parameters.outputs] = sums[2];
    partials[first + 3u * parameters.outputs] = sums[3];
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let blocks = parameters.outputs / 4u;
    let bands = parameters.inputs / WORKGROUP + 1u;
    let column = workgroup_index(id) % blocks * 4u;
    let k = workgroup_index(id) / blocks % bands * WORKGROUP + lane;
    let part = workgroup_index(id) / blocks / bands;
    let span = parameters.extra;
    var a = mat4x4<f32>();
    var b = a;
    var c = a;
    var d = a;
    for (var row = part * span; row < min((part + 1u) * span, parameters.rows); row += 4u) {
        var values = transpose(input_block(row, min(k, parameters.inputs - 1u)));
        if k >= parameters.inputs {
            values = mat4x4(vec4(1.0), vec4(1.0), vec4(1.0), vec4(1.0));
        }
        a += delta_block(row, column) * values;
        b += delta_block(row, column + 1u) * values;
        c += delta_block(row, column + 2u) * values;
        d += delta_block(row, column + 3u) * values;
    }
    if k <= parameters.inputs && part * span < parameters.rows {
        let first = 4u * (part * (parameters.inputs + 1u) + k) * parameters.outputs + column;
        store_block(first, a);
        store_block(first + 1u, b);
        store_block(first + 2u, c);
        store_block(first + 3u, d);
    }
}
