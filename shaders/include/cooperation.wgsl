// Exact scans within a workgroup. No workgroup ever waits for another: each kernel ends before the next reads its output.

// The values that a workgroup sorts at one time.
const TILE: u32 = 2048u;

fn divided(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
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
