// What the kernels of the cardinality factor share. See `factor::cardinality`.

struct Parameters {
    // The unit of the fixed point is 2 to this power.
    exponent: i32,
}

// A key by which the largest message sorts first. It is its own inverse, on bits.
fn cardinality_key(bits: u32) -> u32 {
    return select(bits, bits ^ 0x7fffffffu, bits >> 31u == 0u);
}

// The message of a rank in units, as two's complement. The rounding is dithered, so that equal inputs do not drift.
fn cardinality_item(key: u32, rank: u32) -> Fixed {
    let bits = cardinality_key(key);
    let power = (bits >> 23u) & 0xffu;
    let mantissa = (bits & 0x7fffffu) | (u32(power > 0u) << 23u);
    let shift = i32(max(power, 1u)) - 150 - parameters.exponent;
    var size = Fixed(0u, mantissa << u32(clamp(shift - 32, 0, 31)));
    if shift < 0 {
        size = Fixed(plus(shifted_right(size, u32(min(-shift, 63))), Fixed(rank * 0x9e3779b9u, 0u)).y, 0u);
    } else if shift < 32 {
        size = shifted_right(size, u32(32 - shift));
    }
    return select(minus(ZERO, size), size, bits >> 31u == 0u);
}
