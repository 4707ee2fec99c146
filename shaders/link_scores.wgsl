// A pixel's score, less what flows out of it along links. The grid's kernels take that for its score.

// Where each image's list begins, and then the lists: a link's index, doubled, plus which end the image is.
@group(0) @binding(1) var<storage, read> ends: array<u32>;
@group(0) @binding(2) var<storage, read> flows: array<f32>;
@group(0) @binding(3) var<storage, read> scores: array<f32>;
@group(0) @binding(4) var<storage, read_write> remaining: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.len {
        return;
    }
    let image = pixel / parameters.cells;
    var score = scores[pixel];
    for (var index = ends[image]; index < ends[image + 1u]; index++) {
        let flow = flows[ends[index] / 2u * parameters.cells + pixel % parameters.cells];
        score += select(flow, -flow, ends[index] % 2u == 0u);
    }
    remaining[pixel] = score;
}
