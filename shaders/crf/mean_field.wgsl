// One round of mean field, in which every pixel hears its neighbours' last log odds.

struct Parameters {
    width: u32,
    pixels: u32,
}

@group(0) @binding(1) var<storage, read> contrasts: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> pairwise: vec4<f32>;
@group(0) @binding(3) var<storage, read> scores: array<f32>;
@group(0) @binding(4) var<storage, read> odds: array<f32>;
@group(0) @binding(5) var<storage, read_write> new_odds: array<f32>;

fn heard_from(other: u32, contrast: f32) -> f32 {
    return dot(edge_terms(contrast), pairwise) * (2.0 / (1.0 + exp(-clamp(odds[other], -40.0, 40.0))) - 1.0);
}

fn run(pixel: u32) {
    let after = following(pixel);
    let before = preceding(pixel);
    new_odds[pixel] = scores[pixel] + heard_from(after.x, contrasts[pixel].x) + heard_from(after.y, contrasts[pixel].y)
        + heard_from(before.x, contrasts[before.x].x) + heard_from(before.y, contrasts[before.y].y);
}
