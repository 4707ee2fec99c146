// The outgoing m(1) − m(0) of each pixel, from the scanned terms. Void pixels keep their zero.

@group(0) @binding(1) var<storage, read> costs: array<Fixed>;
@group(0) @binding(2) var<storage, read> order: array<u32>;
@group(0) @binding(3) var<storage, read> flip_within: array<Fixed>;
@group(0) @binding(4) var<storage, read> flip_instead: array<Fixed>;
@group(0) @binding(5) var<storage, read> keep_beyond: array<Fixed>;
@group(0) @binding(6) var<storage, read> keep_instead: array<Fixed>;
@group(0) @binding(7) var<storage, read_write> messages: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank >= parameters.known {
        return;
    }
    var advantage = ONE;
    if parameters.foreground > 0u {
        let cost = costs[rank];
        let flip = larger(flip_instead[rank], plus(flip_within[rank], cost));
        let keep = larger(keep_beyond[rank], plus(keep_instead[rank], cost));
        advantage = minus(larger(flip, keep), keep);
    } else if parameters.known > 1u {
        // Only the first false positive changes the loss, and the cheapest other pixel can supply it.
        advantage = costs[u32(rank == 0u)];
    }
    let size = to_float(advantage) * parameters.scale / f32(max(parameters.foreground, 1u));
    messages[order[rank]] = select(size, 0.0 - size, rank < parameters.foreground);
}
