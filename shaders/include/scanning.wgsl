// Scans ROWS sequences side by side. The kernel says where their values come from and go to, by `scan_value` and
// `scan_store`, and how each is scanned, by `scans_maxima` and `scans_backward`.

struct Parameters {
    // The length, unless `extent` has a smaller one.
    most: u32,
    phase: u32,
    // For the kernel's own use.
    argument: u32,
}

// Combines the values of each part.
const REDUCE: u32 = 0u;
// The next phase, 1, scans each part from the totals of the parts before it. This one takes all as a single part.
const WHOLE: u32 = 2u;

// A thread takes this many neighbouring values at a time: 32 bytes, which is what a GPU reads in one piece.
const RUN: u32 = 4u;

@group(0) @binding(2) var<storage, read_write> totals: array<Fixed>;

fn wanted() -> u32 {
    return ROWS * select(part_count(), 1u, parameters.phase == WHOLE);
}

fn position(row: u32, item: u32) -> u32 {
    return select(item, total_len() - 1u - item, scans_backward(row));
}

fn reduce_part(seat: vec4<u32>, row: u32, part: u32) {
    let range = part_range(part);
    var own = ZERO;
    for (var item = range.x + seat.w; item < range.y; item += GROUP) {
        own = combine(own, scan_value(row, position(row, item)), scans_maxima(row));
    }
    let total = group_scan(seat, own, scans_maxima(row)).total;
    if seat.w == 0u {
        totals[row * MAX_PARTS + part] = total;
    }
}

fn scan_part(seat: vec4<u32>, row: u32, part: u32) {
    let range = select(part_range(part), vec2(0u, total_len()), parameters.phase == WHOLE);
    let is_maximum = scans_maxima(row);
    var carried = ZERO;
    for (var earlier = seat.w; earlier < part; earlier += GROUP) {
        carried = combine(carried, totals[row * MAX_PARTS + earlier], is_maximum);
    }
    carried = group_scan(seat, carried, is_maximum).total;
    for (var start = range.x; start < range.y; start += GROUP * RUN) {
        let first = start + seat.w * RUN;
        var held: array<Fixed, RUN>;
        var own = ZERO;
        for (var step = 0u; step < RUN; step++) {
            if first + step < range.y {
                own = combine(own, scan_value(row, position(row, first + step)), is_maximum);
            }
            held[step] = own;
        }
        let scanned = group_scan(seat, own, is_maximum);
        let before = combine(carried, scanned.before, is_maximum);
        for (var step = 0u; step < RUN; step++) {
            if first + step < range.y {
                scan_store(row, position(row, first + step), combine(before, held[step], is_maximum));
            }
        }
        carried = combine(carried, scanned.total, is_maximum);
    }
}

fn run(item: u32, thread: Thread) {
    if parameters.phase == REDUCE {
        reduce_part(seat_of(thread), item % ROWS, item / ROWS);
    } else {
        scan_part(seat_of(thread), item % ROWS, item / ROWS);
    }
}
