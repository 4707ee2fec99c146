// A canvas of pixels. Each owns its edges to the right (x) and downward (y); one that leaves the grid weighs 0.

struct Parameters {
    width: u32,
    pixels: u32,
    // For kernels that sum: the number of threads, each of which takes every so-manyth pixel.
    threads: u32,
    // For the cut: the step of the flows relative to that of the labels.
    balance: f32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;

// The pixels to the right and below, or the last pixel in place of one beyond it.
fn following(pixel: u32) -> vec2<u32> {
    return min(vec2(pixel + 1u, pixel + parameters.width), vec2(parameters.pixels - 1u));
}

// The pixels to the left and above. In place of one before the first stands the last, which owns no edges.
fn preceding(pixel: u32) -> vec2<u32> {
    return min(vec2(pixel - 1u, pixel - parameters.width), vec2(parameters.pixels - 1u));
}
