// Marks the pixels at which the loss has a slope.

// Neighbouring threads read neighbouring pixels, so each word is put together here.
var<workgroup> words: array<atomic<u32>, PART_WORDS>;

fn run(part: u32, thread: Thread) {
    let seat = seat_of(thread);
    for (var word = seat.w; word < PART_WORDS; word += GROUP) {
        atomicStore(&words[word], 0u);
    }
    workgroupBarrier();
    let first = 32u * PART_WORDS * part;
    for (var pixel = seat.w; pixel < min(32u * PART_WORDS, parameters.len - first); pixel += GROUP) {
        for (var plane = 0u; plane < parameters.planes; plane++) {
            if slope_of(first + pixel, plane) != 0.0 {
                atomicOr(&words[pixel / 32u], 1u << (pixel % 32u));
            }
        }
    }
    workgroupBarrier();
    var count = 0u;
    for (var word = seat.w; word < PART_WORDS; word += GROUP) {
        let mark = atomicLoad(&words[word]);
        marks[part * PART_WORDS + word] = mark;
        count += countOneBits(mark);
    }
    let total = group_scan(seat, Fixed(count, 0u), false).total.x;
    if seat.w == 0u {
        part_counts[part] = total;
    }
}
