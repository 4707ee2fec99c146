// The dual half of a primal-dual step (Chambolle & Pock, 2011): flow runs from the higher label to the lower.
// With `cut_labels` and `cut_gap`, the twin of `mincut`.

@group(0) @binding(1) var<storage, read> weights: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> extrapolated: array<f32>;
@group(0) @binding(3) var<storage, read_write> flows: array<vec2<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let after = following(pixel);
    let weight = weights[pixel];
    let fall = extrapolated[pixel] - vec2(extrapolated[after.x], extrapolated[after.y]);
    flows[pixel] = clamp(flows[pixel] + 0.5 * parameters.balance * weight * fall, -weight, weight);
}
