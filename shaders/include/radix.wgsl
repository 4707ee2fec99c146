// What the two halves of a radix pass share. A workgroup takes a tile of keys, and each thread a run of the tile.

const BITS: u32 = 4u;
const DIGITS: u32 = 1u << BITS;
const ITEMS: u32 = 16u;

struct Parameters {
    len: u32,
    tiles: u32,
    shift: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> keys: array<u32>;

// A row for each digit and a column for each thread, so that counting needs no atomics.
var<workgroup> table: array<u32, DIGITS * WORKGROUP>;

fn digit_of(key: u32) -> u32 {
    return (key >> parameters.shift) % DIGITS;
}

// The first key of a thread's run, and the one past its last.
fn run_of(tile: u32, lane: u32) -> vec2<u32> {
    let first = (tile * WORKGROUP + lane) * ITEMS;
    return min(vec2(first, first + ITEMS), vec2(parameters.len));
}

fn count_run(run: vec2<u32>, lane: u32) {
    for (var digit = 0u; digit < DIGITS; digit++) {
        table[digit * WORKGROUP + lane] = 0u;
    }
    for (var item = run.x; item < run.y; item++) {
        table[digit_of(keys[item]) * WORKGROUP + lane] += 1u;
    }
}
