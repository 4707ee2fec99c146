// Partial sums of how a labelling differs from the truth: (missed, spurious, unary, 0), then the edge terms.

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> contrasts: array<vec2<f32>>;
@group(0) @binding(3) var<storage, read> truth: array<u32>;
@group(0) @binding(4) var<storage, read> labels: array<u32>;
@group(0) @binding(5) var<storage, read_write> partials: array<vec4<f32>>;

// What the edge from a wrong pixel adds. It counts only if its other end is right.
fn change(label: u32, other: u32, contrast: f32) -> vec4<f32> {
    let other_label = labels[other];
    return edge_terms(contrast) * select(1.0, -1.0, other_label == label) * f32(other_label == truth[other]);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    if thread >= parameters.threads {
        return;
    }
    var counts = vec4(0.0);
    var edges = vec4(0.0);
    for (var pixel = thread; pixel < parameters.pixels; pixel += parameters.threads) {
        let label = labels[pixel];
        if truth[pixel] == VOID || truth[pixel] == label {
            continue;
        }
        let score = scores[pixel];
        counts += select(vec4(1.0, 0.0, -score, 0.0), vec4(0.0, 1.0, score, 0.0), label == FOREGROUND);
        let after = following(pixel);
        let before = preceding(pixel);
        edges += change(label, after.x, contrasts[pixel].x) + change(label, after.y, contrasts[pixel].y)
            + change(label, before.x, contrasts[before.x].x) + change(label, before.y, contrasts[before.y].y);
    }
    partials[2u * thread] = counts;
    partials[2u * thread + 1u] = edges;
}
