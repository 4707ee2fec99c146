// Counts the keys of each digit in each part.

@group(0) @binding(2) var<storage, read_write> counts: array<u32>;
@group(0) @binding(3) var<storage, read> keys: array<u32>;

// Neighbouring threads count in different copies, so that equal keys do not queue for one word.
const COPIES: u32 = TILE / DIGITS;

fn wanted() -> u32 {
    return part_count();
}

fn run(part: u32, thread: Thread) {
    let lane = seat_of(thread).w;
    let range = part_range(part);
    for (var word = lane; word < TILE; word += GROUP) {
        atomicStore(&table[word], 0u);
    }
    workgroupBarrier();
    for (var item = range.x + lane; item < range.y; item += GROUP) {
        atomicAdd(&table[digit_of(keys[item]) * COPIES + lane % COPIES], 1u);
    }
    workgroupBarrier();
    for (var digit = lane; digit < DIGITS; digit += GROUP) {
        var count = 0u;
        for (var copy = 0u; copy < COPIES; copy++) {
            count += atomicLoad(&table[digit * COPIES + copy]);
        }
        counts[digit * MAX_PARTS + part] = count;
    }
}
