// Up to 16 planes as one map, whose other features are 0.

fn feature(cell: u32, plane: u32) -> f32 {
    let source = parameters.source;
    return select(0.0, planes[source.offset + min(plane, source.planes - 1u) * cells(source) + cell], plane < source.planes);
}

fn run(cell: u32) {
    for (var first = 0u; first < 16u; first += 4u) {
        store(cell, first, vec4(feature(cell, first), feature(cell, first + 1u), feature(cell, first + 2u), feature(cell, first + 3u)));
    }
}
