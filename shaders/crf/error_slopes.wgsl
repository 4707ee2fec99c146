// The slope of a labelling's score, less the truth's, in each pixel's score: 1 on a false positive, −1 on a false
// negative. A thread takes four.

@group(0) @binding(1) var<storage, read> truth: array<u32>;
@group(0) @binding(2) var<storage, read> labels: array<u32>;
@group(0) @binding(3) var<storage, read_write> slopes: array<vec4<f32>>;

fn run(four: u32) {
    let known = unpacked(truth[four]);
    slopes[four] = select(vec4<f32>(unpacked(labels[four])) - vec4<f32>(known), vec4(0.0), known == vec4(VOID));
}
