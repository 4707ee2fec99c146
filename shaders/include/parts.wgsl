// What scans and sorts share. No workgroup ever waits for another: each kernel ends before the next reads its output.

struct Parameters {
    // The length, unless `extent` has a smaller one.
    most: u32,
    // Scans: 0 for sums, 1 for maxima, 2 for maxima from the end. Sorts: the lowest bit of the digit.
    mode: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> extent: Length;

// The values of a tile that one thread holds.
const ITEMS: u32 = TILE / GROUP;

fn total_len() -> u32 {
    return min(parameters.most, extent.len);
}

// A part's first value, and the one past its last.
fn part_range(part: u32) -> vec2<u32> {
    return min(vec2(part, part + 1u) * part_span(total_len()), vec2(total_len()));
}

// Zero is the identity of both operations.
fn combine(a: Fixed, b: Fixed, is_maximum: bool) -> Fixed {
    return select(plus(a, b), larger(a, b), is_maximum);
}

// What the threads before this one hold, and what all hold.
struct Scanned {
    before: Fixed,
    total: Fixed,
}

// Replaced by `teams.wgsl` or `subgroups.wgsl`.
#cooperation
