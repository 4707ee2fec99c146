// Lists chosen items in order, in two kernels. The first marks them, 32 to a word, and counts the marks of each part.
// The second finds the place of each thread's first marked item.

// The words of a part. `PART_ITEMS` in `backend::gpu` is 32 times this.
const PART_WORDS: u32 = 256u;
// The words of one thread, which follow one another.
const OWN_WORDS: u32 = PART_WORDS / GROUP;

@group(0) @binding(1) var<storage, read_write> marks: array<u32>;
@group(0) @binding(2) var<storage, read_write> part_counts: array<u32>;

fn first_word(seat: vec4<u32>, part: u32) -> u32 {
    return part * PART_WORDS + seat.w * OWN_WORDS;
}

// The marks before a thread's own, and those up to the end of its part.
fn marks_before(seat: vec4<u32>, part: u32) -> vec2<u32> {
    var counts = ZERO;
    for (var earlier = seat.w; earlier < part; earlier += GROUP) {
        counts.y += part_counts[earlier];
    }
    for (var word = 0u; word < OWN_WORDS; word++) {
        counts.x += countOneBits(marks[first_word(seat, part) + word]);
    }
    let scanned = group_scan(seat, counts, false);
    return scanned.total.y + vec2(scanned.before.x, scanned.total.x);
}
