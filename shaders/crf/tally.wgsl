// How a labelling differs from the truth, for each span of pixels: (missed, spurious, unary, 0), then the edge terms.

struct Parameters {
    width: u32,
    pixels: u32,
    span: u32,
}

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> contrasts: array<vec2<f32>>;
@group(0) @binding(3) var<storage, read> truth: array<u32>;
@group(0) @binding(4) var<storage, read> labels: array<u32>;
@group(0) @binding(5) var<storage, read_write> partials: array<vec4<f32>>;

// A pixel's label, and its true one.
fn labels_of(pixel: u32) -> vec2<u32> {
    return vec2(byte_of(labels[pixel / 4u], pixel), byte_of(truth[pixel / 4u], pixel));
}

// What the edge from a wrong pixel adds. It counts only if its other end is right.
fn change(label: u32, other: u32, contrast: f32) -> vec4<f32> {
    let there = labels_of(other);
    return edge_terms(contrast) * select(1.0, -1.0, there.x == label) * f32(there.x == there.y);
}

fn run(span: u32, thread: Thread) {
    var counts = vec4(0.0);
    var edges = vec4(0.0);
    let end = min((span + 1u) * parameters.span, parameters.pixels);
    for (var pixel = span * parameters.span + thread.lane; pixel < end; pixel += GROUP) {
        let here = labels_of(pixel);
        if here.y == VOID || here.y == here.x {
            continue;
        }
        let score = scores[pixel];
        counts += select(vec4(1.0, 0.0, -score, 0.0), vec4(0.0, 1.0, score, 0.0), here.x == FOREGROUND);
        let after = following(pixel);
        let before = preceding(pixel);
        edges += change(here.x, after.x, contrasts[pixel].x) + change(here.x, after.y, contrasts[pixel].y)
            + change(here.x, before.x, contrasts[before.x].x) + change(here.x, before.y, contrasts[before.y].y);
    }
    counts = group_sum(thread.lane, counts, 1u);
    edges = group_sum(thread.lane, edges, 1u);
    if thread.lane == 0u {
        partials[2u * span] = counts;
        partials[2u * span + 1u] = edges;
    }
}
