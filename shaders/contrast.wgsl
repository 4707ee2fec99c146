// The contrast of each edge in a window's rows of the canvas.

struct Parameters {
    image_width: u32,
    image_pixels: u32,
    planes: u32,
    contrast_scale: f32,
    // The window's left, top, width and height in the image.
    rect: vec4<u32>,
    // Its first row in the canvas, and the canvas's width.
    top: u32,
    stride: u32,
    // Whether void pixels lose their edges. If not, `truth` is not read.
    detach: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> arena: array<f32>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> contrasts: array<vec2<f32>>;

fn edge(source: u32, source_step: u32, pixel: u32, step: u32) -> f32 {
    if parameters.detach != 0u && (truth[pixel] == VOID || truth[pixel + step] == VOID) {
        return NO_EDGE;
    }
    var sum = 0.0;
    for (var plane = 0u; plane < parameters.planes; plane++) {
        let own = plane * parameters.image_pixels + source;
        let difference = arena[own] - arena[own + source_step];
        sum += difference * difference * parameters.contrast_scale;
    }
    return sum;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let x = thread_index(id) % parameters.stride;
    let y = thread_index(id) / parameters.stride;
    let rect = parameters.rect;
    if y >= rect.w {
        return;
    }
    let pixel = (parameters.top + y) * parameters.stride + x;
    let source = (rect.y + y) * parameters.image_width + rect.x + x;
    var edges = vec2(NO_EDGE);
    if x + 1u < rect.z {
        edges.x = edge(source, 1u, pixel, 1u);
    }
    if x < rect.z && y + 1u < rect.w {
        edges.y = edge(source, parameters.image_width, pixel, parameters.stride);
    }
    contrasts[pixel] = edges;
}
