// The tiles of the cut, of CUT_TILE pixels a side. See `backend::gpu::cut`.
//
// A tile's relaxed labels and flows are held in vec4s along its rows. Each array of them has two halves, so that a tile
// can write its new state while its neighbours still read the old one.

// A tile that has never been worked on has no flow, and the labels that its scores alone choose.
const UNTOUCHED: u32 = 0u;

struct Tile {
    // UNTOUCHED, or 1 or 2 for the half that holds its state.
    home: u32,
    // Whether the last round changed that state,
    has_moved: u32,
    // and whether it found too large a gap in or near the tile.
    is_unsettled: u32,
    // The tile's part of the gap, before that round.
    gap: f32,
}

fn tile_counts() -> vec2<u32> {
    return (vec2(parameters.width, parameters.height) + CUT_TILE - 1u) / CUT_TILE;
}

fn tile_of(pixel: vec2<u32>) -> u32 {
    return pixel.y / CUT_TILE * tile_counts().x + pixel.x / CUT_TILE;
}

// The vec4 that holds a pixel, in a half. The edges' weights have only the first.
fn four_of(pixel: vec2<u32>, home: u32) -> u32 {
    return ((home - 1u) * parameters.height + pixel.y) * ((parameters.width + 3u) / 4u) + pixel.x / 4u;
}
