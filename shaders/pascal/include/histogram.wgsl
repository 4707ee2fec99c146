// The scanned histogram: the count of each slot, and then the sum of its costs. See `pascal::prune::Histogram`.

@group(0) @binding(1) var<storage, read> totals: array<Fixed>;

fn total_before(index: u32) -> Fixed {
    return select(totals[max(index, 1u) - 1u], ZERO, index == 0u);
}

// The pixels of a slot's side that come before it.
fn flips_before(slot: u32) -> u32 {
    return total_before(slot).x - total_before(slot / SLOTS * SLOTS).x;
}

// What they cost.
fn paid_before(slot: u32) -> Fixed {
    return minus(total_before(2u * SLOTS + slot), total_before(2u * SLOTS + slot / SLOTS * SLOTS));
}

fn count_of(slot: u32) -> u32 {
    return totals[slot].x - total_before(slot).x;
}

// How far the objective inside a bucket can rise above the line between its ends.
fn slack_of(slot: u32) -> Fixed {
    let count = f32(count_of(slot));
    let either = f32(max(parameters.foreground + flips_before(slot), 1u));
    let share = f32(max(parameters.foreground, 1u)) / either;
    let curvature = select(min(share * share * count / (4.0 * either), 0.5), 0.0, slot < SLOTS);
    return Fixed(0u, u32(ceil(1.001 * count * (0.25 / f32(ONES - 1u) + curvature) * f32(ONE.y))));
}
