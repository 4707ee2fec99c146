// Decides which buckets are kept, and writes each slot's numbers of kept pixels and of items.

@group(0) @binding(2) var<storage, read> running_best: array<Fixed>;
@group(0) @binding(3) var<storage, read> ceilings: array<Fixed>;
@group(0) @binding(4) var<storage, read_write> places: array<vec2<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let slot = thread_index(id);
    if slot >= 2u * SLOTS {
        return;
    }
    var place = vec2(0u, 1u);
    if slot % SLOTS == 0u || slot % SLOTS == ONES {
        place.y = min(count_of(slot), 1u);
    } else if slot % SLOTS != END {
        let ceiling = plus(larger(ceilings[slot], ceilings[slot + 1u]), slack_of(slot));
        if !less(plus(ceiling, Fixed(0u, ONE.y + 1u)), running_best[2u * SLOTS - 1u]) {
            place = vec2(count_of(slot));
        }
    }
    places[slot] = place;
}
