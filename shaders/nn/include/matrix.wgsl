// The matrix product, for any kernel that can say where its factors come from and where the result goes:
// `left_four(row, k)` along a row of the left factor, `right_four(k, column)` along a row of the right one, and
// `store_four(row, column, sums)`. Its parameters have `rows`, `inner` and `columns`: the last two multiples of 4 and 64.
//
// A workgroup makes 64 × 64 outputs. It loads a slice of both factors while it works on the last one. Teams of threads
// share the slice's inner indices, which keeps a GPU busy when there are few tiles.

const TILE: u32 = 64u;
// The vec4s along a row of a tile, and along a row of the left factor's slice.
const FOURS: u32 = TILE / 4u;
const SLICE_FOURS: u32 = MATRIX_SLICE / 4u;
// A thread takes MATRIX_ROWS rows, DOWN apart, and two vec4s of each, ACROSS apart. So neighbours read neighbouring words.
const ACROSS: u32 = FOURS / 2u;
const DOWN: u32 = TILE / MATRIX_ROWS;
const TEAMS: u32 = select(MATRIX_TEAMS, NARROW_MATRIX_TEAMS, VARIANT == 1u);
const GROUP: u32 = TEAMS * DOWN * ACROSS;
// The vec4s of each factor that a thread loads for a slice.
const LOADS: u32 = MATRIX_SLICE * FOURS / GROUP;
const RIGHT: u32 = TILE * SLICE_FOURS;

// The left slice and from RIGHT on the right one. In the end, the tile's sums.
var<workgroup> staged: array<vec4<f32>, TILE * FOURS>;

var<private> next_left: array<vec4<f32>, LOADS>;
var<private> next_right: array<vec4<f32>, LOADS>;

// The last row stands for those beyond it, and inner indices beyond the last give zeros.
fn load_slice(corner: vec2<u32>, first: u32, lane: u32) {
    for (var load = 0u; load < LOADS; load++) {
        let cell = lane + load * GROUP;
        let k = first + vec2(4u * (cell % SLICE_FOURS), cell / FOURS);
        let row = min(corner.y + cell / SLICE_FOURS, parameters.rows - 1u);
        next_left[load] = select(vec4(0.0), left_four(row, min(k.x, parameters.inner - 4u)), k.x < parameters.inner);
        next_right[load] = right_four(min(k.y, parameters.inner - 1u), corner.x + 4u * (cell % FOURS));
    }
}

fn right_block(four: u32, column: u32) -> mat4x4<f32> {
    let first = RIGHT + 4u * four * FOURS + column;
    return mat4x4(staged[first], staged[first + FOURS], staged[first + 2u * FOURS], staged[first + 3u * FOURS]);
}

fn added(sum: vec4<f32>, block: mat4x4<f32>, left: vec4<f32>) -> vec4<f32> {
    return fma(block[3], left.wwww, fma(block[2], left.zzzz, fma(block[1], left.yyyy, fma(block[0], left.xxxx, sum))));
}

fn run(tile: u32, thread: Thread) {
    let lane = thread.lane;
    let corner = vec2(tile % (parameters.columns / TILE), tile / (parameters.columns / TILE)) * TILE;
    let own = vec2(lane % ACROSS, lane / ACROSS % DOWN);
    let team = lane / (ACROSS * DOWN);
    var near = array<vec4<f32>, MATRIX_ROWS>();
    var far = array<vec4<f32>, MATRIX_ROWS>();
    load_slice(corner, 0u, lane);
    for (var first = 0u; first < parameters.inner; first += MATRIX_SLICE) {
        for (var load = 0u; load < LOADS; load++) {
            staged[lane + load * GROUP] = next_left[load];
            staged[RIGHT + lane + load * GROUP] = next_right[load];
        }
        workgroupBarrier();
        load_slice(corner, first + MATRIX_SLICE, lane);
        for (var step = 0u; step < SLICE_FOURS / TEAMS; step++) {
            let four = step * TEAMS + team;
            let near_block = right_block(four, own.x);
            let far_block = right_block(four, own.x + ACROSS);
            for (var row = 0u; row < MATRIX_ROWS; row++) {
                let left = staged[(own.y + row * DOWN) * SLICE_FOURS + four];
                near[row] = added(near[row], near_block, left);
                far[row] = added(far[row], far_block, left);
            }
        }
        workgroupBarrier();
    }
    for (var turn = 0u; turn < TEAMS; turn++) {
        if team == turn {
            for (var row = 0u; row < MATRIX_ROWS; row++) {
                let cell = (own.y + row * DOWN) * FOURS + own.x;
                staged[cell] = near[row] + select(staged[cell], vec4(0.0), turn == 0u);
                staged[cell + ACROSS] = far[row] + select(staged[cell + ACROSS], vec4(0.0), turn == 0u);
            }
        }
        workgroupBarrier();
    }
    for (var cell = lane; cell < min(TILE, parameters.rows - corner.y) * FOURS; cell += GROUP) {
        store_four(corner.y + cell / FOURS, corner.x + 4u * (cell % FOURS), staged[cell]);
    }
}
