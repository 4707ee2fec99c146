// The slope of each row's log loss in its score for each class. A thread takes a row.

struct Parameters {
    // The row of `labels` that the first score is for.
    first_row: u32,
    rows: u32,
    planes: u32,
}

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> labels: array<u32>;
// Added to the scores of each plane.
@group(0) @binding(3) var<storage, read> offsets: array<f32>;
@group(0) @binding(4) var<storage, read_write> slopes: array<f32>;

fn score_of(item: u32, plane: u32) -> f32 {
    return scores[plane * parameters.rows + item] + offsets[plane];
}

fn run(item: u32) {
    var largest = score_of(item, 0u);
    for (var plane = 1u; plane < parameters.planes; plane++) {
        largest = max(largest, score_of(item, plane));
    }
    var sum = 0.0;
    for (var plane = 0u; plane < parameters.planes; plane++) {
        sum += exp(max(score_of(item, plane) - largest, -60.0));
    }
    let row = parameters.first_row + item;
    let label = byte_of(labels[row / 4u], row);
    for (var plane = 0u; plane < parameters.planes; plane++) {
        let chance = exp(max(score_of(item, plane) - largest, -60.0)) / sum;
        slopes[plane * parameters.rows + item] = chance - f32(plane == label);
    }
}
