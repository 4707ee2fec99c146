// Lists the wrong pixels whose rank among them is in a range, as (canvas pixel, table row).

struct Parameters {
    pixels: u32,
    first: u32,
    count: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> scanned_flags: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> picks: array<vec2<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let rank = select(scanned_flags[max(pixel, 1u) - 1u].x, 0u, pixel == 0u);
    let row = rank - parameters.first;
    if scanned_flags[pixel].x > rank && row < parameters.count {
        picks[row] = vec2(pixel, row);
    }
}
