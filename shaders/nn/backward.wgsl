// The gradient of a perceptron's weights, in parts. A workgroup takes the rows of one part back through all layers.

const GROUP: u32 = LAYER_THREADS;

// A plane of `most` slopes of the loss for each output.
@group(0) @binding(6) var<storage, read> slopes: array<f32>;
// The slopes in the sums of the hidden layers, laid out as `hidden` is.
@group(0) @binding(7) var<storage, read_write> deltas: array<vec4<f32>>;
// A whole gradient for each part.
@group(0) @binding(8) var<storage, read_write> partials: array<f32>;

fn wanted() -> u32 {
    return (row_count() + LAYER_ROWS - 1u) / LAYER_ROWS;
}

fn deltas_of(layer: Layer, is_last: bool, row: u32, four: u32) -> vec4<f32> {
    if !is_last {
        return deltas[output_place(layer, row, four)];
    }
    let planes = 4u * four + FOUR;
    let at = min(planes, vec4(layer.outputs - 1u)) * parameters.most + row;
    return select(vec4(0.0), vec4(slopes[at.x], slopes[at.y], slopes[at.z], slopes[at.w]), planes < vec4(layer.outputs));
}

fn store_sums(part: u32, layer: Layer, input: u32, four: u32, sums: vec4<f32>) {
    let first = part * parameters.weight_count + layer.start + input * layer.outputs + 4u * four;
    for (var output = 0u; output < 4u; output++) {
        if 4u * four + output < layer.outputs {
            partials[first + output] = sums[output];
        }
    }
}

// A thread takes four inputs and four outputs. Those that take the first inputs also sum for the biases.
fn weight_gradient(layer: Layer, is_first: bool, is_last: bool, part: u32, rows: vec2<u32>, lane: u32) {
    let fours = output_fours(layer);
    for (var item = lane; item < layer.inputs / 4u * fours; item += GROUP) {
        let input_four = item / fours;
        let four = item % fours;
        var sums = mat4x4<f32>();
        var biases = vec4(0.0);
        for (var first = rows.x; first < rows.y; first += 4u) {
            for (var step = 0u; step < 4u; step++) {
                let row = min(first + step, rows.y - 1u);
                let inputs = inputs_of(layer, is_first, row, input_four);
                let delta = select(vec4(0.0), deltas_of(layer, is_last, row, four), first + step < rows.y);
                sums += mat4x4(inputs.x * delta, inputs.y * delta, inputs.z * delta, inputs.w * delta);
                biases += delta;
            }
        }
        for (var input = 0u; input < 4u; input++) {
            store_sums(part, layer, 4u * input_four + input, four, sums[input]);
        }
        if input_four == 0u {
            store_sums(part, layer, layer.inputs, four, biases);
        }
    }
}

// A thread takes four inputs of a row.
fn input_deltas(layer: Layer, is_last: bool, rows: vec2<u32>, lane: u32) {
    let input_fours = layer.inputs / 4u;
    for (var item = lane; item < (rows.y - rows.x) * input_fours; item += GROUP) {
        let row = rows.x + item / input_fours;
        var sum = vec4(0.0);
        for (var four = 0u; four < output_fours(layer); four++) {
            sum += deltas_of(layer, is_last, row, four) * weight_block(layer, is_last, item % input_fours, four);
        }
        let place = input_place(layer, row, item % input_fours);
        deltas[place] = select(vec4(0.0), sum, hidden[place] > vec4(0.0));
    }
}

fn layer_number(index: u32) -> Layer {
    var layer = first_layer();
    while layer.index < index && !layer.is_last {
        layer = next_layer(layer);
    }
    return layer;
}

fn run(part: u32, thread: Thread) {
    let parts = min(launch.count, wanted());
    let rows = min(vec2(part, part + 1u) * ((row_count() + parts - 1u) / parts), vec2(row_count()));
    // A perceptron has at most nine layers.
    var layer = layer_number(8u);
    if layer.index == 0u {
        weight_gradient(layer, true, true, part, rows, thread.lane);
        return;
    }
    input_deltas(layer, true, rows, thread.lane);
    weight_gradient(layer, false, true, part, rows, thread.lane);
    for (var index = layer.index - 1u; index > 0u; index--) {
        storageBarrier();
        layer = layer_number(index);
        input_deltas(layer, false, rows, thread.lane);
        weight_gradient(layer, false, false, part, rows, thread.lane);
    }
    storageBarrier();
    weight_gradient(first_layer(), true, false, part, rows, thread.lane);
}
