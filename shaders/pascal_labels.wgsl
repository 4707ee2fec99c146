// One best labelling, by rank. Void pixels keep their zero.

@group(0) @binding(1) var<storage, read> costs: array<Fixed>;
@group(0) @binding(2) var<storage, read> order: array<u32>;
@group(0) @binding(3) var<storage, read> flip_within: array<Fixed>;
@group(0) @binding(4) var<storage, read> keep_beyond: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> labels: array<u32>;

// The fewest false positives with which the optimum is reached.
fn best_spurious() -> u32 {
    var low = parameters.foreground;
    var high = parameters.known;
    while low < high {
        let middle = (low + high) / 2u;
        if less(keep_beyond[middle], flip_within[middle]) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low - parameters.foreground;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank >= parameters.known {
        return;
    }
    let p = parameters.foreground;
    let cost = costs[rank];
    var flips = rank == 0u && less(cost, ONE);
    if rank < p {
        flips = less(cost, overlap(p - 1u, best_spurious()));
    } else if p > 0u {
        flips = less(keep_beyond[rank], flip_within[rank]) && less(cost, ONE);
    }
    labels[order[rank]] = u32((rank < p) != (flips || all(cost == ZERO)));
}
