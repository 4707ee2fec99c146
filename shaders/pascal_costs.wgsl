// P times each sorted key's cost, at most 1, from the float's mantissa in integers.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> costs: array<Fixed>;
// A second copy, to be scanned.
@group(0) @binding(3) var<storage, read_write> sums: array<Fixed>;

fn cost_of(key: u32) -> Fixed {
    let exponent = (key >> 23u) & 0x7fu;
    // The float is mantissa · 2^(exponent − 150), so this is twice the cost, once shifted by `up`.
    let scaled = product((key & 0x7fffffu) | 0x800000u, max(parameters.foreground, 1u));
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

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank >= parameters.known {
        return;
    }
    let cost = cost_of(keys[rank]);
    costs[rank] = cost;
    sums[rank] = cost;
}
