// The sorted messages in fixed point.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> items: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank < parameters.variables {
        items[rank] = cardinality_item(keys[rank], rank);
    }
}
