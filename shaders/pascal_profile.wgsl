// The best objective with the flips before each item: H on the foreground and G on the background.

@group(0) @binding(1) var<storage, read> flips: array<u32>;
@group(0) @binding(3) var<storage, read> paid: array<Fixed>;
@group(0) @binding(4) var<storage, read> costs: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> profile: array<Fixed>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let item = thread_index(id);
    let ends = vec2(place_of(SLOTS).y, place_of(2u * SLOTS).y);
    if item >= ends.y {
        return;
    }
    // The first item of the other side whose flip does not pay, or that side's end mark.
    var low = ends.x;
    var high = ends.y - 1u;
    var earns = ZERO;
    if item >= ends.x {
        low = 0u;
        high = ends.x - 1u;
        earns = miss_earns(flips[item]);
    }
    while low < high {
        let middle = (low + high) / 2u;
        if select(less(costs[middle], earns), addition_pays(vec2(flips[item], flips[middle]), costs[middle]), item < ends.x) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    profile[item] = objective(vec2(flips[min(item, low)], flips[max(item, low)]), plus(paid[item], paid[low]));
}
