// The cost of cutting each edge, as the cut reads it: for four pixels of a row, their edges to the right and then those
// downward. Rows are filled up to whole fours with edges that weigh 0.

struct Parameters {
    width: u32,
    // Whether `contrasts` holds the weights already, so that they are only laid out anew.
    is_weighed: u32,
}

@group(0) @binding(1) var<storage, read> contrasts: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> pairwise: vec4<f32>;
@group(0) @binding(3) var<storage, read_write> weights: array<vec4<f32>>;

fn edges_of(x: u32, y: u32) -> vec2<f32> {
    if x >= parameters.width {
        return vec2(0.0);
    }
    let own = contrasts[y * parameters.width + x];
    if parameters.is_weighed != 0u {
        return own;
    }
    return vec2(dot(edge_terms(own.x), pairwise), dot(edge_terms(own.y), pairwise));
}

fn run(four: u32) {
    let row_fours = (parameters.width + 3u) / 4u;
    let x = 4u * (four % row_fours);
    let y = four / row_fours;
    let edges = transpose(mat4x2(edges_of(x, y), edges_of(x + 1u, y), edges_of(x + 2u, y), edges_of(x + 3u, y)));
    weights[2u * four] = edges[0];
    weights[2u * four + 1u] = edges[1];
}
