// For the count of flips at which each slot starts: a value that is reached, and one that is not exceeded.

@group(0) @binding(2) var<storage, read_write> reached: array<Fixed>;
@group(0) @binding(3) var<storage, read_write> ceilings: array<Fixed>;

// The other side's best count lies in the first bucket beyond which no flip pays.
fn best_other(slot: u32, flips: u32) -> u32 {
    if slot >= SLOTS {
        return clamp(shifted_right(plus(miss_earns(flips), Fixed(WIDTH - 1u, 0u)), WIDTH_SHIFT).x, 1u, ONES - 1u);
    }
    var low = 1u;
    var high = ONES - 1u;
    while low < high {
        let bucket = (low + high) / 2u;
        if addition_pays(vec2(flips, flips_before(SLOTS + bucket + 1u)), product(bucket, WIDTH)) {
            low = bucket + 1u;
        } else {
            high = bucket;
        }
    }
    return SLOTS + low;
}

fn corner(slot: u32, other: u32) -> Fixed {
    let errors = vec2(flips_before(min(slot, other)), flips_before(max(slot, other)));
    return objective(errors, plus(paid_before(slot), paid_before(other)));
}

fn run(slot: u32) {
    var value = ZERO;
    var slack = ZERO;
    if slot % SLOTS != 0u && slot % SLOTS != END {
        let other = best_other(slot, flips_before(slot));
        value = larger(corner(slot, other), corner(slot, other + 1u));
        slack = slack_of(other);
    }
    reached[slot] = value;
    ceilings[slot] = plus(value, slack);
}
