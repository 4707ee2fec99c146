// A length that only the device knows, with the arguments of the dispatches over it. See `gpu::length`.

// Scans and sorts split an array into at most MOST_PARTS parts of whole tiles, one for each workgroup.
const TILE: u32 = 2048u;
const MOST_PARTS: u32 = 1024u;

struct Length {
    // Workgroups for one thread a value.
    rows: vec3<u32>,
    len: u32,
    // Workgroups for one a part.
    parts: vec3<u32>,
}

fn divided(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}

fn part_span(len: u32) -> u32 {
    return max(divided(len, TILE * MOST_PARTS), 1u) * TILE;
}

fn length_of(len: u32) -> Length {
    let workgroups = divided(len, WORKGROUP);
    return Length(vec3(min(workgroups, ROW), divided(workgroups, ROW), 1u), len, vec3(divided(len, part_span(len)), 1u, 1u));
}
