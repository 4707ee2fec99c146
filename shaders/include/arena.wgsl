// What the feature kernels share. See `model::plan`.

// Offsets are in floats. A plane has depth 1 and a map depth 16.
struct Region {
    offset: u32,
    width: u32,
    height: u32,
    planes: u32,
    @size(16) depth: u32,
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

const DEPTH: u32 = 16u;
// Keeps divisions by a magnitude finite on flat ground.
const SOFT: f32 = 0.02;

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read_write> arena: array<f32>;

fn cells(region: Region) -> u32 {
    return region.width * region.height;
}

fn place(region: Region, cell: u32) -> vec2<i32> {
    return vec2<i32>(vec2(cell % region.width, cell / region.width));
}

// The index of a cell's first float. Beyond the border, the edge repeats.
fn address(region: Region, plane: u32, at: vec2<i32>) -> u32 {
    let inside = min(vec2<u32>(max(at, vec2(0))), vec2(region.width, region.height) - 1u);
    return region.offset + ((plane * region.height + inside.y) * region.width + inside.x) * region.depth;
}

fn brightness(region: Region, at: vec2<i32>) -> f32 {
    return arena[address(region, 0u, at)];
}

fn colour(region: Region, at: vec2<i32>) -> vec3<f32> {
    let first = address(region, 0u, at);
    return vec3(arena[first], arena[first + cells(region)], arena[first + 2u * cells(region)]);
}

// Linear near zero and a square root beyond.
fn compress(values: vec4<f32>) -> vec4<f32> {
    return values / sqrt(abs(values) + SOFT);
}

// Writes four features of a cell of the resulting map.
fn store(cell: u32, first: u32, values: vec4<f32>) {
    let index = parameters.result.offset + cell * DEPTH + first;
    arena[index] = values.x;
    arena[index + 1u] = values.y;
    arena[index + 2u] = values.z;
    arena[index + 3u] = values.w;
}
