// The primal half of a primal-dual step: a relaxed label, from 0 to 1, follows its pixel's excess.

@group(0) @binding(3) var<storage, read> steps: array<f32>;
@group(0) @binding(4) var<storage, read_write> relaxed: array<f32>;
@group(0) @binding(5) var<storage, read_write> extrapolated: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let old = relaxed[pixel];
    let moved = saturate(old + clamp(excess(pixel), -1e12, 1e12) * steps[pixel] / parameters.balance);
    relaxed[pixel] = moved;
    extrapolated[pixel] = 2.0 * moved - old;
}
