// Marks the pixels at which the loss has a slope.

fn run(part: u32, thread: Thread) {
    let seat = seat_of(thread);
    var count = 0u;
    for (var word = first_word(seat, part); word < first_word(seat, part) + OWN_WORDS; word++) {
        var mark = 0u;
        for (var plane = 0u; plane < parameters.planes; plane++) {
            for (var bit = 0u; bit < 32u; bit++) {
                let pixel = 32u * word + bit;
                mark |= u32((slope_of(min(pixel, parameters.len - 1u), plane) != 0.0) & (pixel < parameters.len)) << bit;
            }
        }
        marks[word] = mark;
        count += countOneBits(mark);
    }
    let total = group_scan(seat, Fixed(count, 0u), false).total.x;
    if seat.w == 0u {
        part_counts[part] = total;
    }
}
