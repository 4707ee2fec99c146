// Moves each pair to its place. A tile is first sorted in the workgroup's memory, so that it is written out in runs.

@group(0) @binding(2) var<storage, read> counts: array<u32>;
@group(0) @binding(3) var<storage, read> keys: array<u32>;
@group(0) @binding(4) var<storage, read> values: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> sorted_values: array<u32>;

// The pairs of a tile that one thread holds.
const ITEMS: u32 = TILE / GROUP;
// The digits that one thread looks after.
const OWNED: u32 = DIGITS / GROUP;

// Where the next key of each digit goes.
var<workgroup> next: array<u32, DIGITS>;
// What takes a place in the sorted tile to one in the output.
var<workgroup> shifts: array<u32, DIGITS>;

fn find_starts(seat: vec4<u32>, part: u32) {
    var own = 0u;
    for (var digit = seat.w * OWNED; digit < (seat.w + 1u) * OWNED; digit++) {
        next[digit] = own + counts[digit * MAX_PARTS + part];
        own += counts[TOTALS + digit];
    }
    let before = group_scan(seat, Fixed(own, 0u), false).before.x;
    for (var digit = seat.w * OWNED; digit < (seat.w + 1u) * OWNED; digit++) {
        next[digit] += before;
    }
}

// Replaces each team's count of each digit by its first place in the sorted tile.
fn place_teams(seat: vec4<u32>) {
    var own = 0u;
    for (var digit = seat.w * OWNED; digit < (seat.w + 1u) * OWNED; digit++) {
        for (var word = digit; word < TILE; word += DIGITS) {
            own += atomicLoad(&table[word]) >> 16u;
        }
    }
    var place = group_scan(seat, Fixed(own, 0u), false).before.x;
    for (var digit = seat.w * OWNED; digit < (seat.w + 1u) * OWNED; digit++) {
        shifts[digit] = next[digit] - place;
        for (var word = digit; word < TILE; word += DIGITS) {
            place += atomicExchange(&table[word], place) >> 16u;
        }
        next[digit] = shifts[digit] + place;
    }
}

fn wanted() -> u32 {
    return part_count();
}

fn run(part: u32, thread: Thread) {
    let seat = seat_of(thread);
    let range = part_range(part);
    find_starts(seat, part);
    for (var tile = range.x; tile < range.y; tile += TILE) {
        // A team takes a run of the tile, which keeps the sort stable. Padding sorts last and is not written.
        let first = tile + seat.x * seat.z * ITEMS + seat.y;
        var held: array<u32, ITEMS>;
        var places: array<u32, ITEMS>;
        for (var step = 0u; step < ITEMS; step++) {
            let item = first + step * seat.z;
            held[step] = select(0xffffffffu, keys[min(item, range.y - 1u)], item < range.y);
            atomicStore(&table[step * GROUP + seat.w], 0u);
        }
        workgroupBarrier();
        for (var step = 0u; step < ITEMS; step++) {
            places[step] = claim(seat, digit_of(held[step]));
        }
        workgroupBarrier();
        place_teams(seat);
        workgroupBarrier();
        for (var step = 0u; step < ITEMS; step++) {
            places[step] += atomicLoad(&table[seat.x * DIGITS + digit_of(held[step])]);
        }
        workgroupBarrier();
        for (var step = 0u; step < ITEMS; step++) {
            atomicStore(&table[places[step]], held[step]);
        }
        workgroupBarrier();
        // From here on, `held` has the destinations.
        for (var step = 0u; step < ITEMS; step++) {
            let place = step * GROUP + seat.w;
            let key = atomicLoad(&table[place]);
            held[step] = shifts[digit_of(key)] + place;
            if tile + place < range.y {
                sorted_keys[held[step]] = key;
            }
        }
        workgroupBarrier();
        for (var step = 0u; step < ITEMS; step++) {
            atomicStore(&table[places[step]], values[min(first + step * seat.z, range.y - 1u)]);
        }
        workgroupBarrier();
        for (var step = 0u; step < ITEMS; step++) {
            let place = step * GROUP + seat.w;
            if tile + place < range.y {
                sorted_values[held[step]] = atomicLoad(&table[place]);
            }
        }
    }
}
