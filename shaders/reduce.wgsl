// Halves a map with a 4×4 binomial filter. A thread takes one float.

fn across(at: vec2<i32>, feature: u32) -> f32 {
    let source = parameters.source;
    let near = arena[address(source, 0u, at) + feature] + arena[address(source, 0u, at + vec2(1, 0)) + feature];
    let left = arena[address(source, 0u, at - vec2(1, 0)) + feature];
    return 3.0 * near + left + arena[address(source, 0u, at + vec2(2, 0)) + feature];
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread_index(id);
    let result = parameters.result;
    if index / DEPTH >= cells(result) {
        return;
    }
    let feature = index % DEPTH;
    let at = 2 * place(result, index / DEPTH);
    let near = across(at, feature) + across(at + vec2(0, 1), feature);
    let far = across(at - vec2(0, 1), feature) + across(at + vec2(0, 2), feature);
    arena[result.offset + index] = (3.0 * near + far) / 64.0;
}
