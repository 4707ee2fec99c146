// The cost of cutting each edge.

struct Parameters {
    pairwise: vec4<f32>,
    pixels: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> contrasts: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read_write> weights: array<vec2<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let edges = contrasts[pixel];
    weights[pixel] = vec2(dot(edge_terms(edges.x), parameters.pairwise), dot(edge_terms(edges.y), parameters.pairwise));
}
