// Answers each pixel of the window that lies in the chunk by a rule of its own. The end of `Solution::answer`.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> answers: array<f32>;

fn wanted() -> u32 {
    return place_of(2u * SLOTS).x * u32(has_room());
}

fn run(rank: u32) {
    let pixel = order[rank] - parameters.first;
    if pixel < parameters.pixels {
        let key = keys[rank];
        let first = place_of(slot_of(key, cost_of(key)));
        answers[pixel] = answer(rule_of(first.y + rank - first.x), key);
    }
}
