// Position features: where a cell is, and where in the frame its colour occurs.

const SIDE: u32 = 24u;
const COLOUR_FADE: f32 = 3.0;
const DISTANCE_FADE: f32 = 6.0;

// The middle of a cell, in a frame from −1 to 1.
fn coordinates(index: vec2<u32>, count: vec2<u32>) -> vec2<f32> {
    return vec2<f32>(2u * index + 1u) / vec2<f32>(count) - 1.0;
}

fn squared(value: f32) -> f32 {
    return value * value;
}

fn run(cell: u32) {
    let result = parameters.result;
    let coarse = parameters.smoothed;
    let own = colour(parameters.source, place(result, cell));
    let here = coordinates(parameters.corner + vec2<u32>(place(result, cell)), parameters.frame);
    // Sums over the peers of like colour, all of them and those nearby: of (1, border, middle), and of (x, y, x², y²).
    var all_kinds = vec3(0.0);
    var all_places = vec4(0.0);
    var near_kinds = vec3(0.0);
    var near_places = vec2(0.0);
    for (var index = 0u; index < SIDE * SIDE; index++) {
        let peer = vec2(index % SIDE, index / SIDE);
        let there = coordinates(peer, vec2(SIDE));
        let source = (2u * peer + 1u) * vec2(coarse.width, coarse.height) / (2u * SIDE);
        let difference = colour(coarse, vec2<i32>(source)) - own;
        let alike = squared(squared(1.0 / (1.0 + COLOUR_FADE * min(dot(difference, difference), 1e3))));
        let close = alike * squared(1.0 / (1.0 + DISTANCE_FADE * dot(here - there, here - there)));
        let is_border = min(peer.x, peer.y) == 0u || max(peer.x, peer.y) == SIDE - 1u;
        let kinds = vec3(1.0, f32(is_border), max(1.0 - 2.0 * dot(there, there), 0.0));
        all_kinds += alike * kinds;
        all_places += alike * vec4(there, there * there);
        near_kinds += close * kinds;
        near_places += close * there;
    }
    let per_all = 1.0 / (all_kinds.x + 1e-3);
    let per_near = 1.0 / (near_kinds.x + 1e-3);
    let shares = compress(vec4(all_kinds.yz * per_all, near_kinds.yz * per_near));
    store(cell, 0u, vec4(here, abs(here.x), max(abs(here.x), abs(here.y))));
    store(cell, 4u, vec4(sqrt(sqrt(all_kinds.x)), shares.xy, all_places.x * per_all));
    store(cell, 8u, vec4(all_places.yzw * per_all, sqrt(sqrt(near_kinds.x))));
    store(cell, 12u, vec4(shares.zw, (near_places - here * near_kinds.x) * per_near));
}
