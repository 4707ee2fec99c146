// The rule of each slot's first item.

@group(0) @binding(1) var<storage, read_write> rules: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let slot = thread_index(id);
    if slot < 2u * SLOTS {
        rules[slot] = rule_of(min(place_of(slot).y, parameters.capacity + 2u * SLOTS - 1u));
    }
}
