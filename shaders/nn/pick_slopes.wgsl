// Lists the marked pixels in order, with their slopes, and writes their number.

// A pixel of the canvas and its row.
@group(0) @binding(4) var<storage, read_write> picks: array<vec2<u32>>;
// A plane of `len` rows for each output.
@group(0) @binding(5) var<storage, read_write> picked_slopes: array<f32>;
@group(0) @binding(6) var<storage, read_write> extent: array<u32, 2>;

fn run(part: u32, thread: Thread) {
    let seat = seat_of(thread);
    let before = marks_before(seat, part);
    var row = before.x;
    for (var word = first_word(seat, part); word < first_word(seat, part) + OWN_WORDS; word++) {
        for (var rest = marks[word]; rest != 0u; rest &= rest - 1u) {
            let pixel = 32u * word + firstTrailingBit(rest);
            picks[row] = vec2(parameters.first + pixel, row);
            for (var plane = 0u; plane < parameters.planes; plane++) {
                picked_slopes[plane * parameters.len + row] = slope_of(pixel, plane);
            }
            row++;
        }
    }
    if part == launch.count - 1u && seat.w == 0u {
        extent[0] = before.y;
    }
}
