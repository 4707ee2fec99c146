// The slope of each row's log loss in its score.

struct Parameters {
    // The row of `labels` that the first score is for.
    first_row: u32,
    // Added to every score.
    offset: f32,
}

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> labels: array<u32>;
@group(0) @binding(3) var<storage, read_write> slopes: array<f32>;

fn run(item: u32) {
    let row = parameters.first_row + item;
    let odds = clamp(scores[item] + parameters.offset, -40.0, 40.0);
    slopes[item] = 1.0 / (1.0 + exp(-odds)) - f32(byte_of(labels[row / 4u], row));
}
