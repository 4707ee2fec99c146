// Replaces each column by its softmax.

@group(0) @binding(1) var<storage, read_write> scores: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    if is_spare(id) {
        return;
    }
    let top = column_top(id, lane);
    var largest = scores[top];
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        largest = max(largest, scores[top + row * row_length()]);
    }
    largest = combine(lane, largest, false);
    var sum = vec4(0.0);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        sum += exp(scores[top + row * row_length()] - largest);
    }
    let scale = 1.0 / combine(lane, sum, true);
    for (var row = lane / ACROSS; row < parameters.rows; row += DOWN) {
        let cell = top + row * row_length();
        scores[cell] = exp(scores[cell] - largest) * scale;
    }
}
