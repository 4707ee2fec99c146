// A canvas of pixels. Each owns its edges to the right (x) and downward (y); one that leaves the grid weighs 0.
// The kernel's parameters have the canvas's `width` and its number of `pixels`.

// The pixels to the right and below, or the last pixel in place of one beyond it.
fn following(pixel: u32) -> vec2<u32> {
    return min(vec2(pixel + 1u, pixel + parameters.width), vec2(parameters.pixels - 1u));
}

// The pixels to the left and above. In place of one before the first stands the last, which owns no edges.
fn preceding(pixel: u32) -> vec2<u32> {
    return min(vec2(pixel - 1u, pixel - parameters.width), vec2(parameters.pixels - 1u));
}
