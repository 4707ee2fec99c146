// The scores of several classes, of which one is set against the others.

struct Parameters {
    pixels: u32,
    planes: u32,
    // The plane of that class.
    own: u32,
    // What a slope in its margin is multiplied by.
    weight: f32,
}

@group(0) @binding(1) var<storage, read> scores: array<f32>;

// The index of a pixel's best score for another class. Of those that tie, it is the first.
fn rival_of(pixel: u32) -> u32 {
    var best = select(0u, parameters.pixels, parameters.own == 0u) + pixel;
    for (var plane = 1u; plane < parameters.planes; plane++) {
        let other = plane * parameters.pixels + pixel;
        if plane != parameters.own && scores[other] > scores[best] {
            best = other;
        }
    }
    return best;
}
