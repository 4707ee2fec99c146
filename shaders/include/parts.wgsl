// Scans and sorts split an array into at most MAX_PARTS parts of whole tiles, one for each workgroup.

const MAX_PARTS: u32 = 1024u;

// A length that only the device knows, or else the largest number. See `gpu::length`.
@group(0) @binding(1) var<storage, read> extent: array<u32, 2>;

fn total_len() -> u32 {
    return min(parameters.most, extent[0]);
}

fn part_span() -> u32 {
    return max(divided(total_len(), TILE * MAX_PARTS), 1u) * TILE;
}

fn part_count() -> u32 {
    return divided(total_len(), part_span());
}

// A part's first value, and the one past its last.
fn part_range(part: u32) -> vec2<u32> {
    return min(vec2(part, part + 1u) * part_span(), vec2(total_len()));
}
