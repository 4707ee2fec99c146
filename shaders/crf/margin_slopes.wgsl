// Takes a slope in the margins of a class back to the two scores that each margin is the difference of.

@group(0) @binding(2) var<storage, read> margin_slopes: array<f32>;
@group(0) @binding(3) var<storage, read_write> slopes: array<f32>;

fn run(pixel: u32) {
    let slope = parameters.weight * margin_slopes[pixel];
    if slope != 0.0 {
        slopes[parameters.own * parameters.pixels + pixel] += slope;
        slopes[rival_of(pixel)] -= slope;
    }
}
