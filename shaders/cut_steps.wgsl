// The step of each pixel's label: one over the weight of its edges (Pock & Chambolle, 2011).

@group(0) @binding(1) var<storage, read> weights: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read_write> steps: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let before = preceding(pixel);
    let weight = weights[pixel].x + weights[pixel].y + weights[before.x].x + weights[before.y].y;
    steps[pixel] = 1.0 / max(weight, 1e-20);
}
