// What the two kernels share that list the pixels of a stretch of a canvas at which the loss has a slope.

struct Parameters {
    // The stretch's first pixel, and how many it has.
    first: u32,
    len: u32,
    canvas_pixels: u32,
    planes: u32,
}

// A plane of the canvas for each output.
@group(0) @binding(3) var<storage, read> slopes: array<f32>;

fn slope_of(pixel: u32, plane: u32) -> f32 {
    return slopes[plane * parameters.canvas_pixels + parameters.first + pixel];
}
