// For each item, the four ways to complete a labelling around it. See `pascal::window::Rule`.

@group(0) @binding(1) var<storage, read> costs: array<Fixed>;
@group(0) @binding(3) var<storage, read> profile: array<Fixed>;
@group(0) @binding(4) var<storage, read_write> flip_within: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> flip_instead: array<Fixed>;
@group(0) @binding(6) var<storage, read_write> keep_beyond: array<Fixed>;
@group(0) @binding(7) var<storage, read_write> keep_instead: array<Fixed>;

// Marks the terms of the side that a scan reaches second, so that the first side's maximum does not carry over.
const SECOND = Fixed(0u, 0x80000000u);

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let item = thread_index(id);
    let ends = vec2(place_of(SLOTS).y, place_of(2u * SLOTS).y);
    if item >= ends.y {
        return;
    }
    let is_end = any(vec2(item + 1u) == ends);
    let after = min(item + 1u, ends.y - 1u);
    let backward = select(ZERO, SECOND, item < ends.x);
    let forward = backward ^ SECOND;
    flip_within[item] = backward | select(profile[after], ZERO, is_end);
    flip_instead[item] = forward | select(plus(profile[after], costs[item]), ZERO, is_end);
    keep_beyond[item] = forward | select(profile[item], ZERO, is_end);
    keep_instead[item] = backward | select(minus(profile[after], costs[after]), ZERO, is_end || any(vec2(item + 2u) == ends));
}
