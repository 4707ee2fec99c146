// The flow of the cut.

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> flows: array<vec2<f32>>;

// A pixel's score, less what flows out of it.
fn excess(pixel: u32) -> f32 {
    let before = preceding(pixel);
    let own = flows[pixel];
    return scores[pixel] - own.x - own.y + flows[before.x].x + flows[before.y].y;
}
