// Up to three planes as brightness and two colour differences.

fn run(cell: u32) {
    let count = cells(parameters.source);
    let sources = parameters.source.offset + cell + min(vec3(0u, 1u, 2u), vec3(parameters.source.planes - 1u)) * count;
    let rgb = vec3(planes[sources.x], planes[sources.y], planes[sources.z]);
    let first = parameters.result.offset + cell;
    planes[first] = dot(rgb, parameters.brightness);
    planes[first + count] = 2.0 * (rgb.r - rgb.g);
    planes[first + 2u * count] = 2.0 * rgb.b - (rgb.r + rgb.g);
}
