// What `teams.wgsl` offers, with subgroups as the teams. The host defines GROUP so that there are at most 8.

struct Thread {
    @builtin(subgroup_id) team: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) size: u32,
}

fn seat_of(thread: Thread) -> vec4<u32> {
    return vec4(thread.team, thread.lane, thread.size, thread.team * thread.size + thread.lane);
}

var<workgroup> team_totals: array<Fixed, 8>;

fn group_scan(seat: vec4<u32>, value: Fixed, is_maximum: bool) -> Scanned {
    var running = value;
    for (var distance = 1u; distance < seat.z; distance *= 2u) {
        running = combine(running, select(ZERO, subgroupShuffleUp(running, distance), seat.y >= distance), is_maximum);
    }
    var scanned = Scanned(select(ZERO, subgroupShuffleUp(running, 1u), seat.y > 0u), ZERO);
    workgroupBarrier();
    if seat.y == seat.z - 1u {
        team_totals[seat.x] = running;
    }
    workgroupBarrier();
    for (var team = 0u; team < GROUP / seat.z; team++) {
        scanned.before = combine(scanned.before, select(ZERO, team_totals[team], team < seat.x), is_maximum);
        scanned.total = combine(scanned.total, team_totals[team], is_maximum);
    }
    return scanned;
}

var<workgroup> table: array<atomic<u32>, TILE>;

// One bit for each of the first `count` lanes, of at most 64.
fn first_lanes(count: u32) -> vec2<u32> {
    let bits = vec2(count, max(count, 32u) - 32u);
    return select((vec2(1u) << (bits % 32u)) - 1u, vec2(0xffffffffu), bits >= vec2(32u));
}

fn claim(seat: vec4<u32>, digit: u32) -> u32 {
    var alike = first_lanes(seat.z);
    for (var bit = 1u; bit < 256u; bit *= 2u) {
        let votes = subgroupBallot((digit & bit) != 0u).xy;
        alike &= select(~votes, votes, (digit & bit) != 0u);
    }
    let leader = select(firstTrailingBit(alike.x), 32u + firstTrailingBit(alike.y), alike.x == 0u);
    var found = 0u;
    if seat.y == leader {
        found = atomicAdd(&table[seat.x * 256u + digit], (countOneBits(alike.x) + countOneBits(alike.y)) << 16u);
    }
    let earlier = countOneBits(alike & first_lanes(seat.y));
    return (subgroupShuffle(found, leader) >> 16u) + earlier.x + earlier.y;
}
