// Each pixel's score for a class, less its best score for any other.

@group(0) @binding(2) var<storage, read_write> margins: array<f32>;

fn run(pixel: u32) {
    margins[pixel] = scores[parameters.own * parameters.pixels + pixel] - scores[rival_of(pixel)];
}
