// Halves planes or a map with a 4×4 binomial filter. A thread takes one float.

fn across(plane: u32, at: vec2<i32>, feature: u32) -> f32 {
    let source = parameters.source;
    let near = arena[address(source, plane, at) + feature] + arena[address(source, plane, at + vec2(1, 0)) + feature];
    let left = arena[address(source, plane, at - vec2(1, 0)) + feature];
    return 3.0 * near + left + arena[address(source, plane, at + vec2(2, 0)) + feature];
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread_index(id);
    let result = parameters.result;
    let feature = index % result.depth;
    let plane = index / result.depth / cells(result);
    if plane >= result.planes {
        return;
    }
    let at = 2 * place(result, index / result.depth % cells(result));
    let near = across(plane, at, feature) + across(plane, at + vec2(0, 1), feature);
    let far = across(plane, at - vec2(0, 1), feature) + across(plane, at + vec2(0, 2), feature);
    arena[result.offset + index] = (3.0 * near + far) / 64.0;
}
