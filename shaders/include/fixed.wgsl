// Unsigned 64-bit integers as (low, high) words. As fixed point they have FRACTION bits after the point.

alias Fixed = vec2<u32>;

const FRACTION: u32 = 36u;
const ZERO = Fixed(0u, 0u);
const ONE = Fixed(0u, 1u << (FRACTION - 32u));

fn plus(a: Fixed, b: Fixed) -> Fixed {
    let low = a.x + b.x;
    return Fixed(low, a.y + b.y + u32(low < a.x));
}

fn minus(a: Fixed, b: Fixed) -> Fixed {
    return Fixed(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn less(a: Fixed, b: Fixed) -> bool {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

fn larger(a: Fixed, b: Fixed) -> Fixed {
    return select(a, b, less(a, b));
}

fn product(a: u32, b: u32) -> Fixed {
    let a_halves = vec2(a & 0xffffu, a >> 16u);
    let b_halves = vec2(b & 0xffffu, b >> 16u);
    let middle = a_halves * b_halves.yx;
    let both = plus(Fixed(middle.x << 16u, middle.x >> 16u), Fixed(middle.y << 16u, middle.y >> 16u));
    return plus(a_halves * b_halves, both);
}

// For shifts from 0 to 63. WGSL takes a shift modulo 32, so the carry moves in two steps.
fn shifted_right(a: Fixed, bits: u32) -> Fixed {
    if bits >= 32u {
        return Fixed(a.y >> (bits - 32u), 0u);
    }
    return Fixed((a.x >> bits) | ((a.y << 1u) << (31u - bits)), a.y >> bits);
}

fn to_float(a: Fixed) -> f32 {
    return (f32(a.y) + f32(a.x) / 4294967296.0) / f32(ONE.y);
}
