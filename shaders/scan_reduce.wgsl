// Combines the values of each part. With `scan_apply`, the twin of `primitives::scan`.

@group(0) @binding(2) var<storage, read> values: array<Fixed>;
@group(0) @binding(3) var<storage, read_write> totals: array<Fixed>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) part: vec3<u32>, thread: Thread) {
    let seat = seat_of(thread);
    let range = part_range(part.x);
    var own = ZERO;
    for (var item = range.x + seat.w; item < range.y; item += GROUP) {
        own = combine(own, values[select(item, total_len() - 1u - item, parameters.mode == 2u)], parameters.mode != 0u);
    }
    let total = group_scan(seat, own, parameters.mode != 0u).total;
    if seat.w == 0u {
        totals[part.x] = total;
    }
}
