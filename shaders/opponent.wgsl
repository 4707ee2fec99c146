// Up to three planes as brightness and two colour differences.

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let cell = thread_index(id);
    let count = cells(parameters.source);
    if cell >= count {
        return;
    }
    let sources = parameters.source.offset + cell + min(vec3(0u, 1u, 2u), vec3(parameters.source.planes - 1u)) * count;
    let rgb = vec3(arena[sources.x], arena[sources.y], arena[sources.z]);
    let first = parameters.result.offset + cell;
    arena[first] = dot(rgb, parameters.brightness);
    arena[first + count] = 2.0 * (rgb.r - rgb.g);
    arena[first + 2u * count] = 2.0 * rgb.b - (rgb.r + rgb.g);
}
