// The best objective for each count of flips on one side: H(0..=P), then G(0..=B).

@group(0) @binding(1) var<storage, read> costs: array<Fixed>;
@group(0) @binding(2) var<storage, read> sums: array<Fixed>;
@group(0) @binding(3) var<storage, read_write> profile: array<Fixed>;

fn sum_of(count: u32) -> Fixed {
    return select(sums[max(count, 1u) - 1u], ZERO, count == 0u);
}

// Floats are enough here: the objective is strictly concave in this count, so a near miss costs only its square.
fn best_spurious(missed: u32) -> u32 {
    let p = parameters.foreground;
    let earns = f32(p) * f32(p - missed);
    var low = p;
    var high = parameters.known;
    while low < high {
        let middle = (low + high) / 2u;
        if to_float(costs[middle]) * f32(middle) * f32(middle + 1u) < earns {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low - p;
}

fn best_missed(spurious: u32) -> u32 {
    let earns = overlap(parameters.foreground - 1u, spurious);
    var low = 0u;
    var high = parameters.foreground;
    while low < high {
        let middle = (low + high) / 2u;
        if less(costs[middle], earns) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let entry = thread_index(id);
    if entry >= parameters.known + 2u {
        return;
    }
    let p = parameters.foreground;
    if p == 0u {
        profile[entry] = ONE;
        return;
    }
    var missed = entry;
    var spurious = entry - p - 1u;
    if entry <= p {
        spurious = best_spurious(missed);
    } else {
        missed = best_missed(spurious);
    }
    let paid = plus(sum_of(missed), minus(sum_of(p + spurious), sum_of(p)));
    profile[entry] = minus(Fixed(0u, (parameters.known + 1u) * ONE.y), plus(overlap(missed, spurious), paid));
}
