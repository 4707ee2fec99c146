// Interpolates the feature vectors of the picked pixels that lie in a window. Only the device may know how many those
// are, so the window's threads share them out, four features at a time.

struct Parameters {
    // The window's corner in its image and in the canvas, and its size.
    corner: vec2<u32>,
    place: vec2<u32>,
    size: vec2<u32>,
    // The canvas's width.
    stride: u32,
    // Its tile's entries in the table of maps.
    first_map: u32,
    map_count: u32,
    // The number of picks, unless `extent` has a smaller one.
    most: u32,
    threads: u32,
    unused: u32,
}

@group(0) @binding(1) var<storage, read> extent: array<u32, 2>;
// A pixel of the canvas and its row of the table, in the order of the pixels.
@group(0) @binding(2) var<storage, read> picks: array<vec2<u32>>;
@group(0) @binding(5) var<storage, read_write> table: array<vec4<f32>>;

// The first pick at or after a pixel.
fn first_pick(pixel: u32) -> u32 {
    var low = 0u;
    var high = min(parameters.most, extent[0]);
    while low < high {
        let middle = (low + high) / 2u;
        if picks[middle].x < pixel {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

fn run(thread: u32) {
    let fours = 4u * parameters.map_count;
    let first = first_pick(parameters.place.y * parameters.stride);
    let end = first_pick((parameters.place.y + parameters.size.y) * parameters.stride);
    for (var item = thread; item < (end - first) * fours; item += parameters.threads) {
        let pick = picks[first + item / fours];
        let inside = vec2(pick.x % parameters.stride, pick.x / parameters.stride) - parameters.place;
        if inside.x < parameters.size.x {
            let map = map_table[parameters.first_map + item % fours / 4u];
            let taps = taps_of(map, parameters.corner + inside);
            let at = quarter_of(map, item % 4u) + select(taps.cells, taps.cells.xxxx, map.level == 0u);
            table[pick.y * fours + 4u * map.column + item % 4u] = mat4x4(maps[at.x], maps[at.y], maps[at.z], maps[at.w]) * taps.weights;
        }
    }
}
