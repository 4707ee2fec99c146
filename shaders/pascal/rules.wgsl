// The rule of each slot's first item.

@group(0) @binding(1) var<storage, read_write> rules: array<vec4<f32>>;

fn run(slot: u32) {
    rules[slot] = rule_of(min(place_of(slot).y, parameters.capacity + 2u * SLOTS - 1u));
}
