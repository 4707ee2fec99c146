// The feature maps of a tile. `MapEntry` in `backend::gpu::arena`.

// Maps that have the same cells follow one another, as a group.
struct Map {
    // Its corner in the image's pixels, and its size in cells.
    corner: vec2<u32>,
    size: vec2<u32>,
    // Its first vec4.
    offset: u32,
    // A cell is 2^level pixels wide.
    level: u32,
    // Its place among the maps of a feature vector.
    column: u32,
    // For the first of a group: the maps in it, and the first of its cells among those of all coarse groups.
    group_len: u32,
    first_coarse_cell: u32,
    unused: u32,
}

@group(0) @binding(3) var<storage, read> map_table: array<Map>;
@group(0) @binding(4) var<storage, read> maps: array<vec4<f32>>;

// The four cells around a pixel, and their weights.
struct Taps {
    cells: vec4<u32>,
    weights: vec4<f32>,
}

fn taps_of(map: Map, pixel: vec2<u32>) -> Taps {
    let size = 1u << map.level;
    let half_pixels = max(2u * (pixel - map.corner) + 1u, vec2(size)) - size;
    let first = half_pixels >> vec2(map.level + 1u);
    let second = min(first + 1u, map.size - 1u);
    let far = vec2<f32>(half_pixels & vec2(2u * size - 1u)) / f32(2u * size);
    let near = 1.0 - far;
    return Taps(
        vec4(first.y, first.y, second.y, second.y) * map.size.x + vec4(first.x, second.x, first.x, second.x),
        vec4(near.y, near.y, far.y, far.y) * vec4(near.x, far.x, near.x, far.x),
    );
}

// Where a quarter of a map's features begins.
fn quarter_of(map: Map, quarter: u32) -> u32 {
    return map.offset + quarter * map.size.x * map.size.y;
}
