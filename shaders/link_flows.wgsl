// What `cut_flows` does for the grid's edges, for links. With `link_scores` and `link_gap`, the twin of `link_arcs`.

@group(0) @binding(1) var<storage, read> links: array<Link>;
@group(0) @binding(2) var<storage, read> extrapolated: array<f32>;
@group(0) @binding(3) var<storage, read_write> flows: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread_index(id);
    if index < parameters.len {
        let link = links[index / parameters.cells];
        let pixels = joined(link, index);
        let fall = extrapolated[pixels.x] - extrapolated[pixels.y];
        flows[index] = clamp(flows[index] + 0.5 * parameters.balance * link.weight * fall, -link.weight, link.weight);
    }
}
