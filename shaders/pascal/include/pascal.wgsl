// What the kernels of the PASCAL factor share. See `factor::pascal`.

const SIDE_SHIFT: u32 = 30u;
// A bucket of costs is 2^WIDTH_SHIFT wide.
const WIDTH_SHIFT: u32 = 26u;
const WIDTH: u32 = 1u << WIDTH_SHIFT;
const ONES: u32 = 1025u;
const END: u32 = 1026u;
const SLOTS: u32 = 1027u;
// A pixel's code is one byte that tells its slot roughly: so many slots share a code, and pixels that can never be in
// the window have their own.
const SLOTS_PER_CODE: u32 = 9u;
const NO_CODE: u32 = 255u;

struct Parameters {
    // P, the true foreground pixels.
    foreground: u32,
    // The pixels that are not void.
    known: u32,
    // The chunk of pixels that is bound: its first, and how many.
    first: u32,
    pixels: u32,
    // The factor is `scale · (1 − IoU)`.
    scale: f32,
    inverse_scale: f32,
    // The most pixels that the window has room for.
    capacity: u32,
    // Whether the answers are labels rather than messages.
    wants_labels: u32,
}

// `Pixels::key`. It takes the message's bits, since fast-math drivers assume that no float is infinite.
fn key_of(difference: u32, label: u32) -> u32 {
    const SIGN = 0x80000000u;
    const FLOAT_ONE = 0x3f800000u;
    const FLOAT_HUGE = 0x6f800000u;
    let bits = difference ^ select(0u, SIGN, label == BACKGROUND);
    let size = min(bitcast<u32>(bitcast<f32>(min(bits, FLOAT_HUGE)) * parameters.inverse_scale), FLOAT_ONE);
    let side = select(u32(label == BACKGROUND), 2u, label == VOID);
    return (side << SIDE_SHIFT) | select(0u, size, label != VOID && bits < SIGN);
}

fn cost_of(key: u32) -> Fixed {
    return cost_for(key, parameters.foreground);
}

// Void pixels get the slot after both sides'.
fn slot_of(key: u32, cost: Fixed) -> u32 {
    return (key >> SIDE_SHIFT) * SLOTS + shifted_right(plus(cost, Fixed(WIDTH - 1u, 0u)), WIDTH_SHIFT).x + u32(cost.y == ONE.y);
}

// `LabelCounts::overlap`: P·IoU, by long division. The union is below 2^28, so a remainder has room for four more bits.
fn overlap(missed: u32, spurious: u32) -> Fixed {
    if parameters.foreground == 0u {
        return select(ZERO, ONE, spurious == 0u);
    }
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

// `LabelCounts::objective`, for (missed, spurious).
fn objective(errors: vec2<u32>, paid: Fixed) -> Fixed {
    return minus(Fixed(0u, (parameters.known + 2u) * ONE.y), plus(overlap(errors.x, errors.y), paid));
}

fn miss_earns(spurious: u32) -> Fixed {
    return overlap(max(parameters.foreground, 1u) - 1u, spurious);
}

// Floats are enough here: the objective is strictly concave in this count, so a near miss costs only its square.
fn addition_pays(errors: vec2<u32>, cost: Fixed) -> bool {
    let p = parameters.foreground;
    let either = p + errors.y;
    return either == 0u || to_float(cost) * f32(either) * f32(either + 1u) < f32(p) * f32(p - errors.x);
}
