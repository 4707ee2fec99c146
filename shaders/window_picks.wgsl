// Lists consecutive pixels of a window, as (canvas pixel, table row).

struct Parameters {
    count: u32,
    first: u32,
    width: u32,
    top: u32,
    stride: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read_write> picks: array<vec2<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = thread_index(id);
    if row >= parameters.count {
        return;
    }
    let pixel = parameters.first + row;
    picks[row] = vec2((parameters.top + pixel / parameters.width) * parameters.stride + pixel % parameters.width, row);
}
