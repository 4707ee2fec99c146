// Answers each pixel of the window that lies in the chunk by a rule of its own. The end of `Solution::answer`.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(7) var<storage, read> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> answers: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = thread_index(id);
    if rank < place_of(2u * SLOTS).x && order[rank] - parameters.first < parameters.pixels {
        let key = keys[rank];
        let first = place_of(slot_of(key, cost_of(key)));
        answers[order[rank] - parameters.first] = answer(rule_of(first.y + rank - first.x), key);
    }
}
