// Fully connected layers with a ReLU between them. See `backend::perceptron`.
//
// The kernel's parameters begin with a `Shape`. Every width but that of the last output is a multiple of 16.

struct Shape {
    inputs: u32,
    outputs: u32,
    // The widths of the hidden layers over 16, a byte each.
    hidden: vec2<u32>,
}

// Each layer's weights, inputs × outputs, and then its biases.
@group(0) @binding(1) var<storage, read> weights: array<vec4<f32>>;
// The mean of each input, and then its scale.
@group(0) @binding(2) var<storage, read> scaling: array<vec4<f32>>;

struct Layer {
    index: u32,
    inputs: u32,
    outputs: u32,
    // Its first weight.
    start: u32,
    // The width of all hidden layers before its output.
    hidden_before: u32,
    is_last: bool,
}

fn layer_at(index: u32, inputs: u32, start: u32, hidden_before: u32) -> Layer {
    let word = select(parameters.shape.hidden.x, parameters.shape.hidden.y, index >= 4u);
    let hidden = select(16u * byte_of(word, index), 0u, index >= 8u);
    return Layer(index, inputs, select(hidden, parameters.shape.outputs, hidden == 0u), start, hidden_before, hidden == 0u);
}

fn first_layer() -> Layer {
    return layer_at(0u, parameters.shape.inputs, 0u, 0u);
}

fn next_layer(layer: Layer) -> Layer {
    let start = layer.start + (layer.inputs + 1u) * layer.outputs;
    return layer_at(layer.index + 1u, layer.outputs, start, layer.hidden_before + layer.outputs);
}

// A layer's outputs in fours, rounded up.
fn output_fours(layer: Layer) -> u32 {
    return (layer.outputs + 3u) / 4u;
}

// The weights from an input to four outputs. The input after the last stands for the biases. Callers pass `is_last`
// as a constant, since only the last layer has rows that do not fill whole vec4s.
fn weights_from(layer: Layer, is_last: bool, input: u32, four: u32) -> vec4<f32> {
    let first = layer.start + input * layer.outputs + 4u * four;
    if !is_last {
        return weights[first / 4u];
    }
    var found = vec4(weights[first / 4u][first % 4u], 0.0, 0.0, 0.0);
    if layer.outputs > 1u {
        let at = first + FOUR;
        let rest = vec3(weights[at.y / 4u][at.y % 4u], weights[at.z / 4u][at.z % 4u], weights[at.w / 4u][at.w % 4u]);
        found = select(vec4(0.0), vec4(found.x, rest), 4u * four + FOUR < vec4(layer.outputs));
    }
    return found;
}

// Takes four inputs to four outputs.
fn weight_block(layer: Layer, is_last: bool, input_four: u32, four: u32) -> mat4x4<f32> {
    let input = 4u * input_four;
    return mat4x4(
        weights_from(layer, is_last, input, four),
        weights_from(layer, is_last, input + 1u, four),
        weights_from(layer, is_last, input + 2u, four),
        weights_from(layer, is_last, input + 3u, four),
    );
}

fn standardised(values: vec4<f32>, four: u32) -> vec4<f32> {
    return (values - scaling[four]) * scaling[parameters.shape.inputs / 4u + four];
}
