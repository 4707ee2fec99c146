// One round of mean field, in which every pixel hears its neighbours' last log odds.

@group(0) @binding(1) var<storage, read> weights: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> scores: array<f32>;
@group(0) @binding(3) var<storage, read> odds: array<f32>;
@group(0) @binding(4) var<storage, read_write> new_odds: array<f32>;

fn leanings(pixels: vec2<u32>) -> vec2<f32> {
    return 2.0 / (1.0 + exp(-clamp(vec2(odds[pixels.x], odds[pixels.y]), vec2(-40.0), vec2(40.0)))) - 1.0;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let before = preceding(pixel);
    let heard = dot(weights[pixel], leanings(following(pixel)))
        + dot(vec2(weights[before.x].x, weights[before.y].y), leanings(before));
    new_odds[pixel] = scores[pixel] + heard;
}
