// How a workgroup cooperates without subgroups: as 8 teams of 16 threads, through its memory and barriers.

const GROUP: u32 = 128u;
const TEAM: u32 = 16u;

struct Thread {
    @builtin(local_invocation_index) index: u32,
}

// A thread's team, its lane in the team, the team's size, and its place in the workgroup.
fn seat_of(thread: Thread) -> vec4<u32> {
    return vec4(thread.index / TEAM, thread.index % TEAM, TEAM, thread.index);
}

var<workgroup> offered: array<Fixed, GROUP>;
var<workgroup> team_totals: array<Fixed, GROUP / TEAM>;

fn group_scan(seat: vec4<u32>, value: Fixed, is_maximum: bool) -> Scanned {
    offered[seat.w] = value;
    workgroupBarrier();
    if seat.w < GROUP / TEAM {
        var total = ZERO;
        for (var index = seat.w * TEAM; index < (seat.w + 1u) * TEAM; index++) {
            let own = offered[index];
            offered[index] = total;
            total = combine(total, own, is_maximum);
        }
        team_totals[seat.w] = total;
    }
    workgroupBarrier();
    var scanned = Scanned(offered[seat.w], ZERO);
    for (var team = 0u; team < GROUP / TEAM; team++) {
        scanned.before = combine(scanned.before, select(ZERO, team_totals[team], team < seat.x), is_maximum);
        scanned.total = combine(scanned.total, team_totals[team], is_maximum);
    }
    return scanned;
}

// A row of 256 words for each team, whose high halves count the team's keys of each digit.
var<workgroup> table: array<atomic<u32>, TILE>;

// Counts one key of each thread, and returns how many of its digit the team had before it.
fn claim(seat: vec4<u32>, digit: u32) -> u32 {
    // The low half of the word gathers the lanes that have this digit now.
    let word = seat.x * 256u + digit;
    let own = 1u << seat.y;
    atomicAdd(&table[word], own);
    workgroupBarrier();
    let found = atomicLoad(&table[word]);
    workgroupBarrier();
    atomicAdd(&table[word], 0x10000u - own);
    return (found >> 16u) + countOneBits(found & (own - 1u));
}
