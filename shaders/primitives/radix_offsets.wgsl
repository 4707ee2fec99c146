// Replaces each count by that of its digit in all earlier parts. A workgroup takes one digit.

@group(0) @binding(2) var<storage, read_write> counts: array<u32>;

fn run(digit: u32, thread: Thread) {
    let seat = seat_of(thread);
    let parts = part_count();
    let words = digit * MAX_PARTS + min(vec2(seat.w, seat.w + 1u) * divided(parts, GROUP), vec2(parts));
    var own = 0u;
    for (var word = words.x; word < words.y; word++) {
        own += counts[word];
    }
    let scanned = group_scan(seat, Fixed(own, 0u), false);
    var before = scanned.before.x;
    for (var word = words.x; word < words.y; word++) {
        let count = counts[word];
        counts[word] = before;
        before += count;
    }
    if seat.w == 0u {
        counts[TOTALS + digit] = scanned.total.x;
    }
}
