// Sizes the dispatches over the window's pixels and items. A window that has no room gets none.

@group(0) @binding(1) var<storage, read_write> kept: Length;
@group(0) @binding(3) var<storage, read_write> items: Length;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if thread_index(id) == 0u {
        let counts = place_of(2u * SLOTS) * u32(place_of(2u * SLOTS).x <= parameters.capacity);
        kept = length_of(counts.x);
        items = length_of(counts.y);
    }
}
