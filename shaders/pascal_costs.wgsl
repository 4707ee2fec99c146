// The cost of each sorted key, to be scanned.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> sums: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank < place_of(2u * SLOTS).x {
        sums[rank] = cost_of(keys[rank]);
    }
}
