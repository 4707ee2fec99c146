// A perceptron on rows of a table.

struct Parameters {
    shape: Shape,
    // The first row of the table, and the number of rows unless `extent` has a smaller one.
    first_row: u32,
    most: u32,
    // The widths of all hidden layers together.
    hidden_width: u32,
    // The number of weights and biases.
    weight_count: u32,
}

@group(0) @binding(3) var<storage, read> extent: array<u32, 2>;
@group(0) @binding(4) var<storage, read> table: array<vec4<f32>>;
// For each row, the outputs of every hidden layer.
@group(0) @binding(5) var<storage, read_write> hidden: array<vec4<f32>>;

fn row_count() -> u32 {
    return min(parameters.most, extent[0]);
}

// The place in `hidden` of four outputs of a layer, and of four of its inputs.
fn output_place(layer: Layer, row: u32, four: u32) -> u32 {
    return (row * parameters.hidden_width + layer.hidden_before) / 4u + four;
}

fn input_place(layer: Layer, row: u32, four: u32) -> u32 {
    return output_place(layer, row, four) - layer.inputs / 4u;
}

// Callers pass `is_first` as a constant.
fn inputs_of(layer: Layer, is_first: bool, row: u32, four: u32) -> vec4<f32> {
    if is_first {
        return standardised(table[(parameters.first_row + row) * (layer.inputs / 4u) + four], four);
    }
    return hidden[input_place(layer, row, four)];
}
