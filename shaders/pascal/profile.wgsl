// The best objective with the flips before each item: H on the foreground and G on the background.

@group(0) @binding(1) var<storage, read> flips: array<u32>;
@group(0) @binding(2) var<storage, read> paid: array<Fixed>;
@group(0) @binding(4) var<storage, read> costs: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> profile: array<Fixed>;

fn wanted() -> u32 {
    return place_of(2u * SLOTS).y * u32(has_room());
}

fn run(item: u32) {
    let ends = vec2(place_of(SLOTS).y, place_of(2u * SLOTS).y);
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
