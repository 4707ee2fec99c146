// Scans each part, starting from the totals of the parts before it.

@group(0) @binding(2) var<storage, read_write> values: array<Fixed>;
@group(0) @binding(3) var<storage, read> totals: array<Fixed>;

// A thread takes this many neighbouring values at a time.
const RUN: u32 = 8u;

fn position(item: u32) -> u32 {
    return select(item, total_len() - 1u - item, parameters.mode == 2u);
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) part: vec3<u32>, thread: Thread) {
    let seat = seat_of(thread);
    let range = part_range(part.x);
    let is_maximum = parameters.mode != 0u;
    var carried = ZERO;
    for (var earlier = seat.w; earlier < part.x; earlier += GROUP) {
        carried = combine(carried, totals[earlier], is_maximum);
    }
    carried = group_scan(seat, carried, is_maximum).total;
    for (var start = range.x; start < range.y; start += GROUP * RUN) {
        let first = start + seat.w * RUN;
        var run: array<Fixed, RUN>;
        var own = ZERO;
        for (var step = 0u; step < RUN; step++) {
            if first + step < range.y {
                own = combine(own, values[position(first + step)], is_maximum);
            }
            run[step] = own;
        }
        let scanned = group_scan(seat, own, is_maximum);
        let before = combine(carried, scanned.before, is_maximum);
        for (var step = 0u; step < RUN; step++) {
            if first + step < range.y {
                values[position(first + step)] = combine(before, run[step], is_maximum);
            }
        }
        carried = combine(carried, scanned.total, is_maximum);
    }
}
