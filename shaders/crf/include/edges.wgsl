// The pairwise terms of `backend::pairwise`.

const NO_EDGE: f32 = -1.0;

fn edge_terms(contrast: f32) -> vec4<f32> {
    let terms = 1.0 / (1.0 + vec4(0.0, 0.25, 2.0, 16.0) * max(contrast, 0.0));
    return select(terms, vec4(0.0), contrast < 0.0);
}
