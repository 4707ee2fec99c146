// What the feature kernels share. See `backend::plan`.
//
// A map lies in `maps` as four planes of vec4s, each with a quarter of every cell's features. So neighbouring threads
// read and write neighbouring words.

// The offset is in floats for planes, and in vec4s for a map.
struct Region {
    offset: u32,
    width: u32,
    height: u32,
    planes: u32,
}

struct Parameters {
    source: Region,
    // A smoother version of the source, for the kernels that take two inputs.
    smoothed: Region,
    result: Region,
    // The result's first cell in the whole image, and the image's size in such cells.
    corner: vec2<u32>,
    frame: vec2<u32>,
    // The mix of `opponent`.
    brightness: vec3<f32>,
}

// Keeps divisions by a magnitude finite on flat ground.
const SOFT: f32 = 0.02;

@group(0) @binding(1) var<storage, read_write> planes: array<f32>;
@group(0) @binding(2) var<storage, read_write> maps: array<vec4<f32>>;

fn cells(region: Region) -> u32 {
    return region.width * region.height;
}

fn place(region: Region, cell: u32) -> vec2<i32> {
    return vec2<i32>(vec2(cell % region.width, cell / region.width));
}

// The index of a cell in one plane of a region. Beyond the border, the edge repeats.
fn address(region: Region, plane: u32, at: vec2<i32>) -> u32 {
    let inside = min(vec2<u32>(max(at, vec2(0))), vec2(region.width, region.height) - 1u);
    return region.offset + (plane * region.height + inside.y) * region.width + inside.x;
}

fn brightness(region: Region, at: vec2<i32>) -> f32 {
    return planes[address(region, 0u, at)];
}

fn colour(region: Region, at: vec2<i32>) -> vec3<f32> {
    let first = address(region, 0u, at);
    return vec3(planes[first], planes[first + cells(region)], planes[first + 2u * cells(region)]);
}

// Linear near zero and a square root beyond.
fn compress(values: vec4<f32>) -> vec4<f32> {
    return values * inverseSqrt(abs(values) + SOFT);
}

// Writes four features of a cell of the resulting map.
fn store(cell: u32, first: u32, values: vec4<f32>) {
    maps[parameters.result.offset + first / 4u * cells(parameters.result) + cell] = values;
}
