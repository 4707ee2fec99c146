// Decides which buckets are kept, and scans each slot's numbers of kept pixels and of items. One workgroup does it all.

@group(0) @binding(2) var<storage, read_write> places: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read> reached: array<Fixed>;
@group(0) @binding(4) var<storage, read> ceilings: array<Fixed>;
// The lengths of the dispatches over the window's pixels and items. The second word of `items` is the first item of
// the background.
@group(0) @binding(5) var<storage, read_write> kept: array<u32, 2>;
@group(0) @binding(6) var<storage, read_write> items: array<u32, 2>;
@group(0) @binding(7) var<storage, read_write> ledger: Ledger;

// What the later kernels read and write for each item, of which the sort has 80.
const BYTES_PER_ITEM: u32 = 256u;

fn counts_of(slot: u32, best: Fixed) -> vec2<u32> {
    if slot % SLOTS == 0u || slot % SLOTS == ONES {
        return vec2(0u, min(count_of(slot), 1u));
    }
    if slot % SLOTS != END {
        let ceiling = plus(larger(ceilings[slot], ceilings[slot + 1u]), slack_of(slot));
        if !less(plus(ceiling, Fixed(0u, ONE.y + 1u)), best) {
            return vec2(count_of(slot));
        }
    }
    return vec2(0u, 1u);
}

fn run(item: u32, thread: Thread) {
    let seat = seat_of(thread);
    let slots = min(vec2(seat.w, seat.w + 1u) * divided(2u * SLOTS, GROUP), vec2(2u * SLOTS));
    var best = ZERO;
    for (var slot = slots.x; slot < slots.y; slot++) {
        best = larger(best, reached[slot]);
    }
    best = group_scan(seat, best, true).total;
    var own = vec2(0u);
    for (var slot = slots.x; slot < slots.y; slot++) {
        own += counts_of(slot, best);
        places[slot] = own;
    }
    let scanned = group_scan(seat, own, false);
    for (var slot = slots.x; slot < slots.y; slot++) {
        places[slot] += scanned.before;
        if slot == SLOTS - 1u {
            items[1] = places[slot].y;
        }
    }
    if seat.w == 0u {
        let counts = scanned.total * u32(scanned.total.x <= parameters.capacity);
        kept[0] = counts.x;
        items[0] = counts.y;
        atomicAdd(&ledger.moved_kib, divided(counts.y, 1024u / BYTES_PER_ITEM));
    }
}
