// The scores of rows of a table. A workgroup takes LAYER_ROWS rows through all layers, and a thread four outputs of one.

const GROUP: u32 = 8u * LAYER_ROWS;

// A plane of `most` scores for each output.
@group(0) @binding(6) var<storage, read_write> scores: array<f32>;

fn wanted() -> u32 {
    return (row_count() + LAYER_ROWS - 1u) / LAYER_ROWS;
}

fn outputs_of(layer: Layer, is_first: bool, is_last: bool, row: u32, four: u32) -> vec4<f32> {
    var sum = weights_from(layer, is_last, layer.inputs, four);
    // Sixteen inputs at a time, so that their loads are under way together.
    for (var first = 0u; first < layer.inputs / 4u; first += 4u) {
        for (var step = 0u; step < 4u; step++) {
            sum += weight_block(layer, is_last, first + step, four) * inputs_of(layer, is_first, row, first + step);
        }
    }
    return sum;
}

fn apply(layer: Layer, is_first: bool, first_row: u32, lane: u32) {
    let fours = output_fours(layer);
    for (var item = lane; item < min(LAYER_ROWS, row_count() - first_row) * fours; item += GROUP) {
        let row = first_row + item / fours;
        let four = item % fours;
        if layer.is_last {
            var found = outputs_of(layer, is_first, true, row, four);
            for (var plane = 4u * four; plane < min(4u * four + 4u, layer.outputs); plane++) {
                scores[plane * parameters.most + row] = found.x;
                found = found.yzwx;
            }
        } else {
            hidden[output_place(layer, row, four)] = max(outputs_of(layer, is_first, false, row, four), vec4(0.0));
        }
    }
}

fn run(item: u32, thread: Thread) {
    var layer = first_layer();
    apply(layer, true, item * LAYER_ROWS, thread.lane);
    while !layer.is_last {
        storageBarrier();
        layer = next_layer(layer);
        apply(layer, false, item * LAYER_ROWS, thread.lane);
    }
}
