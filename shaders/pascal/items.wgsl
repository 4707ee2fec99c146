// Lists each side's flips in order of cost: the pixels of the window, and one item for each other slot.

@group(0) @binding(2) var<storage, read> sums: array<Fixed>;
@group(0) @binding(4) var<storage, read_write> flips: array<u32>;
@group(0) @binding(5) var<storage, read_write> paid: array<Fixed>;
@group(0) @binding(6) var<storage, read_write> costs: array<Fixed>;

fn slot_of_item(item: u32) -> u32 {
    var low = 0u;
    var high = 2u * SLOTS - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if places[middle].y <= item {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

fn sum_before(rank: u32) -> Fixed {
    return select(sums[max(rank, 1u) - 1u], ZERO, rank == 0u);
}

fn write_item(item: u32, earlier: u32, their_cost: Fixed, cost: Fixed) {
    flips[item] = earlier;
    paid[item] = their_cost;
    costs[item] = cost;
}

fn wanted() -> u32 {
    return place_of(2u * SLOTS).y * u32(has_room());
}

fn run(item: u32) {
    let slot = slot_of_item(item);
    let first = place_of(slot);
    let bucket = slot % SLOTS;
    if places[slot].x > first.x {
        let rank = first.x + item - first.y;
        let within = minus(sum_before(rank), sum_before(first.x));
        write_item(item, flips_before(slot) + item - first.y, plus(paid_before(slot), within), minus(sums[rank], sum_before(rank)));
    } else if bucket == 0u {
        write_item(item, count_of(slot) - 1u, ZERO, ZERO);
    } else if bucket == END {
        let spare = max(count_of(slot - 1u), 1u) - 1u;
        write_item(item, flips_before(slot) - spare, minus(paid_before(slot), Fixed(0u, spare * ONE.y)), ONE);
    } else {
        write_item(item, flips_before(slot), paid_before(slot), plus(product(bucket - 1u, WIDTH), Fixed(u32(bucket < ONES), 0u)));
    }
}
