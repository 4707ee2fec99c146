// The dual half of a step on linked images: flow runs from the higher label to the lower.

@group(0) @binding(7) var<storage, read> extrapolated: array<f32>;

fn run(index: u32) {
    let edge = edge_of(index);
    let fall = extrapolated[edge.start] - extrapolated[edge.end];
    flows[index] = clamp(flows[index] + 0.5 * BALANCE * edge.weight * fall, -edge.weight, edge.weight);
}
