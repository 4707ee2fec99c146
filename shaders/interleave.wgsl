// Up to 16 planes as one map.

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let cell = thread_index(id);
    let source = parameters.source;
    if cell >= cells(source) {
        return;
    }
    for (var plane = 0u; plane < source.planes; plane++) {
        arena[parameters.result.offset + cell * DEPTH + plane] = arena[source.offset + plane * cells(source) + cell];
    }
}
