// Fills the input planes of a plan from an image's pyramid: warped, tinted and scaled. The twin of `View::read` and
// `Scaling::write_planes`. A thread takes a cell.

struct Parameters {
    // Where the middle of the result's first cell falls among the source's cells, and the steps right and down. If
    // `halves` is set, they are for cells of half the size.
    origin: vec2<f32>,
    right: vec2<f32>,
    down: vec2<f32>,
    // The first and last cell of the source's whole level, at which it is reflected. Like `origin`, they are counted from
    // the corner of the part that was uploaded.
    first: vec2<f32>,
    last: vec2<f32>,
    // With `halves`: the first and last of the finer cells that exist, as counted from `origin`.
    first_finer: vec2<i32>,
    last_finer: vec2<i32>,
    halves: u32,
    // The uploaded part: its first word, its size in cells, and whether its values are bytes.
    source: u32,
    source_size: vec2<u32>,
    has_bytes: u32,
    source_channels: u32,
    // The result: its first float, its size in cells, and its planes.
    result: u32,
    result_planes: u32,
    result_size: vec2<u32>,
    // The first of its entries in `channels`.
    first_channel: u32,
    black: f32,
    saturation: f32,
    unused: u32,
}

struct Channel {
    gain: f32,
    mean: f32,
    scale: f32,
}

// `MAX_DEVIATIONS` and `luma` in `backend::scaling`.
const MAX_DEVIATIONS: f32 = 1e4;
const LUMA = vec3(0.299, 0.587, 0.114);

@group(0) @binding(1) var<storage, read> pyramid: array<u32>;
@group(0) @binding(2) var<storage, read> channels: array<Channel>;
@group(0) @binding(3) var<storage, read_write> planes: array<f32>;

fn stored(index: u32) -> f32 {
    if parameters.has_bytes != 0u {
        return f32(byte_of(pyramid[parameters.source + index / 4u], index)) / 255.0;
    }
    return bitcast<f32>(pyramid[parameters.source + index]);
}

// Three channels of a cell of the source.
fn source_cell(at: vec2<u32>, wanted: vec3<u32>) -> vec3<f32> {
    let inside = min(at, parameters.source_size - 1u);
    let indices = (inside.y * parameters.source_size.x + inside.x) * parameters.source_channels + wanted;
    return vec3(stored(indices.x), stored(indices.y), stored(indices.z));
}

fn warped(cell: vec2<i32>, wanted: vec3<u32>) -> vec3<f32> {
    var at = parameters.origin + f32(cell.x) * parameters.right + f32(cell.y) * parameters.down;
    at = select(at, 2.0 * parameters.first - at, at < parameters.first);
    at = max(select(at, 2.0 * parameters.last - at, at > parameters.last), vec2(0.0));
    let corner = vec2<u32>(at);
    let weight = at - vec2<f32>(corner);
    if all(weight == vec2(0.0)) {
        return source_cell(corner, wanted);
    }
    let upper = mix(source_cell(corner, wanted), source_cell(corner + vec2(1u, 0u), wanted), weight.x);
    let lower = mix(source_cell(corner + vec2(0u, 1u), wanted), source_cell(corner + 1u, wanted), weight.x);
    return mix(upper, lower, weight.y);
}

// A cell from the 4×4 finer ones around it, or else just itself.
fn filtered(cell: vec2<i32>, wanted: vec3<u32>) -> vec3<f32> {
    let halves = parameters.halves != 0u;
    var sum = vec3(0.0);
    for (var tap = 0; tap < select(1, 16, halves); tap++) {
        let offset = vec2(tap % 4, tap / 4);
        let weights = select(vec2(0.375), vec2(0.125), offset % 3 == vec2(0));
        let finer = clamp(2 * cell + offset - 1, parameters.first_finer, parameters.last_finer);
        sum += select(1.0, weights.x * weights.y, halves) * warped(select(cell, finer, halves), wanted);
    }
    return sum;
}

fn tinted(values: vec3<f32>, wanted: vec3<u32>) -> vec3<f32> {
    let entries = parameters.first_channel + wanted;
    var lit = (values - parameters.black) * vec3(channels[entries.x].gain, channels[entries.y].gain, channels[entries.z].gain);
    if parameters.source_channels == 3u && parameters.saturation != 1.0 {
        let grey = (lit.x + lit.y + lit.z) / 3.0;
        lit = grey + (lit - grey) * parameters.saturation;
    }
    return lit + parameters.black;
}

fn run(cell: u32) {
    let size = parameters.result_size;
    let at = vec2<i32>(vec2(cell % size.x, cell / size.x));
    for (var first = 0u; first < parameters.result_planes; first += 3u) {
        let wanted = min(first + vec3(0u, 1u, 2u), vec3(parameters.source_channels - 1u));
        var values = tinted(filtered(at, wanted), wanted);
        if parameters.source_channels > parameters.result_planes {
            values.x = dot(values, LUMA);
        }
        for (var plane = first; plane < min(first + 3u, parameters.result_planes); plane++) {
            let channel = channels[parameters.first_channel + plane];
            let scaled = (values.x - channel.mean) * channel.scale;
            planes[parameters.result + plane * size.x * size.y + cell] = clamp(scaled, -MAX_DEVIATIONS, MAX_DEVIATIONS);
            values = values.yzx;
        }
    }
}
