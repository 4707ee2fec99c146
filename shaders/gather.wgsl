// Interpolates the feature vectors of the picked pixels that lie in one window. A thread takes one map of one pixel.

struct Parameters {
    count: u32,
    maps: u32,
    // The window's rows in the canvas, and the canvas's width.
    top: u32,
    height: u32,
    stride: u32,
}

struct Map {
    // The window's left and top, in pixels from the map's corner.
    corner: vec2<u32>,
    size: vec2<u32>,
    first_cell: u32,
    level: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> arena: array<mat4x4<f32>>;
@group(0) @binding(2) var<storage, read> maps: array<Map>;
@group(0) @binding(3) var<storage, read> picks: array<vec2<u32>>;
@group(0) @binding(4) var<storage, read_write> table: array<mat4x4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread_index(id) / parameters.maps;
    let column = thread_index(id) % parameters.maps;
    if index >= parameters.count {
        return;
    }
    let pick = picks[index];
    let inside = vec2(pick.x % parameters.stride, pick.x / parameters.stride - parameters.top);
    if inside.y >= parameters.height {
        return;
    }
    let map = maps[column];
    let size = 1u << map.level;
    let half_pixels = max(2u * (map.corner + inside) + 1u, vec2(size)) - size;
    let first = half_pixels >> vec2(map.level + 1u);
    let second = min(first + 1u, map.size - 1u);
    let weight = vec2<f32>(half_pixels & vec2(2u * size - 1u)) / f32(2u * size);
    let rows = map.first_cell + vec2(first.y, second.y) * map.size.x;
    let upper = arena[rows.x + first.x] * (1.0 - weight.x) + arena[rows.x + second.x] * weight.x;
    let lower = arena[rows.y + first.x] * (1.0 - weight.x) + arena[rows.y + second.x] * weight.x;
    table[pick.y * parameters.maps + column] = upper * (1.0 - weight.y) + lower * weight.y;
}
