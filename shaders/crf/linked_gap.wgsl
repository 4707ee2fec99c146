// How far the score of the rounded labels of linked images lies below the bound that the flow gives. Each workgroup
// writes a part of it: (gap, weight of the cut edges, 0, 0).

@group(0) @binding(7) var<storage, read_write> partials: array<vec4<f32>>;

fn rounded(pixel: u32) -> f32 {
    return f32(relaxed[pixel] > 0.5);
}

fn run(part: u32, thread: Thread) {
    var sums = vec2(0.0);
    for (var index = part * GROUP + thread.lane; index < parameters.edges; index += launch.count * GROUP) {
        let edge = edge_of(index);
        let fall = rounded(edge.start) - rounded(edge.end);
        sums += edge.weight * abs(fall) - vec2(flows[index] * fall, 0.0);
        if index < parameters.pixels {
            sums.x += max(balance_of(index).x * (1.0 - 2.0 * rounded(index)), 0.0);
        }
    }
    let total = group_sum(thread.lane, vec4(sums, 0.0, 0.0), 1u);
    if thread.lane == 0u {
        partials[part] = total;
    }
}
