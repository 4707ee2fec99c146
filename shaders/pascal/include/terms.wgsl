// The scanned terms of each item.

@group(0) @binding(4) var<storage, read> flip_within: array<Fixed>;
@group(0) @binding(5) var<storage, read> flip_instead: array<Fixed>;
@group(0) @binding(6) var<storage, read> keep_beyond: array<Fixed>;
@group(0) @binding(7) var<storage, read> keep_instead: array<Fixed>;

fn untagged(term: Fixed) -> Fixed {
    return term & Fixed(0xffffffffu, 0x7fffffffu);
}

fn above(term: Fixed, best: Fixed) -> f32 {
    return select(to_float(minus(untagged(term), best)), -to_float(minus(best, untagged(term))), less(untagged(term), best));
}

// `Terms::rule`.
fn rule_of(item: u32) -> vec4<f32> {
    let best = larger(untagged(flip_within[item]), untagged(keep_beyond[item]));
    let flips = vec2(above(flip_within[item], best), above(flip_instead[item], best));
    return vec4(flips, above(keep_beyond[item], best), above(keep_instead[item], best));
}
