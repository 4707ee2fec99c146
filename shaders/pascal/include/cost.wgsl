// `pixels::cost`: P times a key's float, at most 1, from its mantissa in integers.
fn cost_for(key: u32, foreground: u32) -> Fixed {
    let exponent = (key >> 23u) & 0x7fu;
    // The float is mantissa · 2^(exponent − 150), so this is twice the cost, once shifted by `up`.
    let scaled = product((key & 0x7fffffu) | 0x800000u, max(foreground, 1u));
    let up = i32(exponent + FRACTION + 1u) - 150;
    if up < -63 {
        return ZERO;
    }
    var doubled = shifted_right(scaled, u32(max(-up, 0)));
    if up > 0 {
        if !less(scaled, ONE) {
            return ONE;
        }
        doubled = Fixed(scaled.x << u32(up), (scaled.y << u32(up)) | (scaled.x >> u32(32 - up)));
    }
    let rounded = shifted_right(plus(doubled, Fixed(1u, 0u)), 1u);
    return select(ONE, rounded, less(rounded, ONE));
}
