// The scores of a window's pixels, from its fine maps and from what `project` made of the others. A thread takes a pixel.

struct Parameters {
    shape: Shape,
    // The window's corner in its image, and its width.
    corner: vec2<u32>,
    width: u32,
    // Its first pixel in the canvas, and the canvas's width and number of pixels.
    first: u32,
    stride: u32,
    canvas_pixels: u32,
    // Its tile's entries in the table of maps.
    first_map: u32,
    map_count: u32,
    coarse_cells: u32,
    unused: u32,
}

@group(0) @binding(5) var<storage, read> projected: array<vec4<f32>>;
// A plane of the canvas for each output.
@group(0) @binding(6) var<storage, read_write> scores: array<f32>;

fn first_sums(layer: Layer, pixel: vec2<u32>) {
    for (var four = 0u; four < FOURS; four++) {
        sums[four] = weights_from(layer, IS_LINEAR, layer.inputs, min(four, output_fours(layer) - 1u));
    }
    let end = parameters.first_map + parameters.map_count;
    for (var index = parameters.first_map; index < end; index += max(map_table[index].group_len, 1u)) {
        let map = map_table[index];
        let taps = taps_of(map, pixel);
        if map.level == 0u {
            add_group(index, taps.cells.x);
            continue;
        }
        for (var four = 0u; four < FOURS; four++) {
            let at = four * parameters.coarse_cells + map.first_coarse_cell + taps.cells;
            sums[four] += mat4x4(projected[at.x], projected[at.y], projected[at.z], projected[at.w]) * taps.weights;
        }
    }
}

// Four outputs of a later layer, whose inputs are the rectified `sums`.
fn outputs_of(layer: Layer, is_last: bool, four: u32) -> vec4<f32> {
    var sum = weights_from(layer, is_last, layer.inputs, four);
    for (var input_four = 0u; input_four < FOURS; input_four++) {
        if input_four < layer.inputs / 4u {
            sum += weight_block(layer, is_last, input_four, four) * max(sums[input_four], vec4(0.0));
        }
    }
    return sum;
}

fn store_scores(pixel: u32, four: u32, values: vec4<f32>) {
    for (var output = 0u; output < 4u; output++) {
        if 4u * four + output < parameters.shape.outputs {
            scores[(4u * four + output) * parameters.canvas_pixels + pixel] = values[output];
        }
    }
}

fn run(item: u32) {
    let at = vec2(item % parameters.width, item / parameters.width);
    let pixel = parameters.first + at.y * parameters.stride + at.x;
    var layer = first_layer();
    first_sums(layer, parameters.corner + at);
    if IS_LINEAR {
        for (var four = 0u; four < FOURS; four++) {
            store_scores(pixel, four, sums[four]);
        }
        return;
    }
    for (layer = next_layer(layer); !layer.is_last; layer = next_layer(layer)) {
        var outputs = array<vec4<f32>, FOURS>();
        for (var four = 0u; four < FOURS; four++) {
            if four < output_fours(layer) {
                outputs[four] = outputs_of(layer, false, four);
            }
        }
        sums = outputs;
    }
    for (var four = 0u; four < output_fours(layer); four++) {
        store_scores(pixel, four, outputs_of(layer, true, four));
    }
}
