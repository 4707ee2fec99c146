// Answers every pixel by the rule of its slot. A thread takes four.

@group(0) @binding(1) var<storage, read> incoming: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read> rules: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> answers: array<vec4<f32>>;

fn by_slot(difference: u32, label: u32) -> f32 {
    let key = key_of(difference, label);
    return answer(rules[min(slot_of(key, cost_of(key)), 2u * SLOTS - 1u)], key);
}

fn run(four: u32) {
    let bits = incoming[four];
    let labels = unpacked(truth[four]);
    answers[four] = vec4(by_slot(bits.x, labels.x), by_slot(bits.y, labels.y), by_slot(bits.z, labels.z), by_slot(bits.w, labels.w));
}
