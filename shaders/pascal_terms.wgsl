// For each sorted pixel, the four ways to complete a labelling around it. See `factor::pascal::Terms`.

@group(0) @binding(1) var<storage, read> costs: array<Fixed>;
@group(0) @binding(2) var<storage, read> profile: array<Fixed>;
@group(0) @binding(3) var<storage, read_write> flip_within: array<Fixed>;
@group(0) @binding(4) var<storage, read_write> flip_instead: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> keep_beyond: array<Fixed>;
@group(0) @binding(6) var<storage, read_write> keep_instead: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank >= parameters.known {
        return;
    }
    let after = rank + 1u + u32(rank >= parameters.foreground);
    let best = profile[after];
    flip_within[rank] = best;
    flip_instead[rank] = plus(best, costs[rank]);
    keep_beyond[rank] = profile[after - 1u];
    if rank + 1u == parameters.foreground || rank + 1u == parameters.known {
        keep_instead[rank] = ZERO;
    } else {
        keep_instead[rank] = minus(best, costs[rank + 1u]);
    }
}
