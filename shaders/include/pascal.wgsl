// What the kernels of the PASCAL factor share. See `factor::pascal`.

const SIDE_SHIFT: u32 = 30u;

struct Parameters {
    // P, the true foreground pixels. They sort first.
    foreground: u32,
    // The pixels that are not void.
    known: u32,
    pixels: u32,
    // The factor is `scale · (1 − IoU)`.
    scale: f32,
    inverse_scale: f32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;

// `Sides::overlap`: P·IoU, by long division. The union is below 2^28, so a remainder has room for four more bits.
fn overlap(missed: u32, spurious: u32) -> Fixed {
    let divisor = parameters.foreground + spurious;
    var dividend = product(parameters.foreground, parameters.foreground - missed);
    // The quotient's whole part is below 2^28 too, so the dividend's top bits are already a remainder.
    var remainder = shifted_right(dividend, 28u).x;
    var digits = dividend.x << 4u;
    var quotient = ZERO;
    for (var bit = 0u; bit < 28u + FRACTION; bit += 4u) {
        remainder = (remainder << 4u) | (digits >> 28u);
        digits <<= 4u;
        let digit = remainder / divisor;
        remainder -= digit * divisor;
        quotient = Fixed((quotient.x << 4u) | digit, (quotient.y << 4u) | (quotient.x >> 28u));
    }
    return quotient;
}
