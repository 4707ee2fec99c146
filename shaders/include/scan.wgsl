// What the two halves of a scan share. See `gpu::scan`.

const ITEMS: u32 = 16u;

struct Parameters {
    start: u32,
    len: u32,
    is_maximum: u32,
    is_backward: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;

// Zero is the identity of both operations.
fn combine(a: Fixed, b: Fixed) -> Fixed {
    return select(plus(a, b), larger(a, b), parameters.is_maximum != 0u);
}

fn position(item: u32) -> u32 {
    return parameters.start + select(item, parameters.len - 1u - item, parameters.is_backward != 0u);
}
