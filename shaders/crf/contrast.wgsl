// The contrasts of the edges that a window's pixels own. A thread takes a pixel.

struct Parameters {
    // The window's first pixel in the planes, the floats of a row and of a plane there, and their number.
    source: u32,
    source_stride: u32,
    plane_len: u32,
    planes: u32,
    contrast_scale: f32,
    // Its first pixel in the canvas, and the canvas's width.
    first: u32,
    stride: u32,
    width: u32,
    // The columns and rows, from its corner, that have an edge to the right and downward.
    edges: vec2<u32>,
    // Whether void pixels lose their edges. If not, `truth` is not read.
    detaches: u32,
    unused: u32,
}

@group(0) @binding(1) var<storage, read> planes: array<f32>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> contrasts: array<vec2<f32>>;

fn is_void(pixel: u32) -> bool {
    return byte_of(truth[pixel / 4u], pixel) == VOID;
}

fn edge(source: u32, source_step: u32, pixel: u32, step: u32) -> f32 {
    if parameters.detaches != 0u && (is_void(pixel) || is_void(pixel + step)) {
        return NO_EDGE;
    }
    var sum = 0.0;
    for (var plane = 0u; plane < parameters.planes; plane++) {
        let own = plane * parameters.plane_len + source;
        let difference = planes[own] - planes[own + source_step];
        sum += difference * difference * parameters.contrast_scale;
    }
    return sum;
}

fn run(item: u32) {
    let at = vec2(item % parameters.width, item / parameters.width);
    let pixel = parameters.first + at.y * parameters.stride + at.x;
    let source = parameters.source + at.y * parameters.source_stride + at.x;
    var edges = vec2(NO_EDGE);
    if at.x < parameters.edges.x {
        edges.x = edge(source, 1u, pixel, 1u);
    }
    if at.y < parameters.edges.y {
        edges.y = edge(source, parameters.source_stride, pixel, parameters.stride);
    }
    contrasts[pixel] = edges;
}
