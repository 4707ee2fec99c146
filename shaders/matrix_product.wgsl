// `left · right` for each head. A workgroup makes 64 × 64 outputs and a thread 8 × 8 of them, from slices of both
// factors that the workgroup loads together.

// Where a matrix lies in its buffer, and the steps to the next row, column and head. All are in floats. In `right` and
// `output`, `across` is 1 and the others are multiples of 4.
struct Matrix {
    start: u32,
    down: u32,
    across: u32,
    next_head: u32,
}

struct Parameters {
    left: Matrix,
    right: Matrix,
    output: Matrix,
    heads: u32,
    rows: u32,
    inner: u32,
    // A multiple of 4.
    columns: u32,
    mode: u32,
}

// The other modes add a bias for each row. The biases follow `left` in its buffer.
const PLAIN: u32 = 0u;
// What the output held is added too.
const BIASED_AND_ADDED: u32 = 2u;

const TILE: u32 = 64u;
// The vec4s along a tile's side, and the inner indices in a slice.
const FOURS: u32 = 16u;
const SLICE: u32 = 16u;
// A thread takes the vec4s at its place in both halves of a side, so that neighbours read neighbouring words.
const HALF: u32 = 8u;

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> left: array<f32>;
@group(0) @binding(2) var<storage, read> right: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

var<workgroup> left_slice: array<vec4<f32>, SLICE * FOURS>;
var<workgroup> right_slice: array<vec4<f32>, SLICE * FOURS>;

fn place(within: Matrix, head: u32, row: u32, column: u32) -> u32 {
    return within.start + head * within.next_head + row * within.down + column * within.across;
}

// Four rows of a column. The last row stands for those beyond it, and columns beyond the last are zero.
fn left_four(head: u32, row: u32, k: u32) -> vec4<f32> {
    let rows = min(row + vec4(0u, 1u, 2u, 3u), vec4(parameters.rows - 1u));
    let cells = place(parameters.left, head, 0u, min(k, parameters.inner - 1u)) + rows * parameters.left.down;
    return select(vec4(0.0), vec4(left[cells.x], left[cells.y], left[cells.z], left[cells.w]), k < parameters.inner);
}

fn right_four(head: u32, k: u32, column: u32) -> vec4<f32> {
    let cell = place(parameters.right, head, min(k, parameters.inner - 1u), min(column, parameters.columns - 4u));
    return right[cell / 4u];
}

// Element `i` is row `i` of the product.
fn outer(rows: vec4<f32>, columns: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(rows.x * columns, rows.y * columns, rows.z * columns, rows.w * columns);
}

fn finish(head: u32, row: u32, column: u32, sum: vec4<f32>) {
    if row >= parameters.rows || column >= parameters.columns {
        return;
    }
    let cell = place(parameters.output, head, row, column) / 4u;
    var value = sum;
    if parameters.mode != PLAIN {
        value += left[parameters.rows * parameters.inner + row];
    }
    if parameters.mode == BIASED_AND_ADDED {
        value += output[cell];
    }
    output[cell] = value;
}

fn finish_block(head: u32, row: u32, column: u32, sums: mat4x4<f32>) {
    finish(head, row, column, sums[0]);
    finish(head, row + 1u, column, sums[1]);
    finish(head, row + 2u, column, sums[2]);
    finish(head, row + 3u, column, sums[3]);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tiles = (vec2(parameters.columns, parameters.rows) + TILE - 1u) / TILE;
    let tile = workgroup_index(id);
    let head = tile / (tiles.x * tiles.y);
    if head >= parameters.heads {
        return;
    }
    let corner = vec2(tile % tiles.x, tile / tiles.x % tiles.y) * TILE;
    let own = vec2(lane % HALF, lane / HALF);
    var a = mat4x4<f32>();
    var b = a;
    var c = a;
    var d = a;
    for (var first = 0u; first < parameters.inner; first += SLICE) {
        for (var cell = lane; cell < SLICE * FOURS; cell += WORKGROUP) {
            // Neighbouring threads read along a row of each factor.
            let k = cell % SLICE;
            left_slice[k * FOURS + cell / SLICE] = left_four(head, corner.y + cell / SLICE * 4u, first + k);
            right_slice[cell] = right_four(head, first + cell / FOURS, corner.x + cell % FOURS * 4u);
        }
        workgroupBarrier();
        for (var k = 0u; k < SLICE; k++) {
            let upper = left_slice[k * FOURS + own.y];
            let lower = left_slice[k * FOURS + own.y + HALF];
            let near = right_slice[k * FOURS + own.x];
            let far = right_slice[k * FOURS + own.x + HALF];
            a += outer(upper, near);
            b += outer(upper, far);
            c += outer(lower, near);
            d += outer(lower, far);
        }
        workgroupBarrier();
    }
    let near = corner + 4u * own;
    let far = near + 4u * HALF;
    finish_block(head, near.y, near.x, a);
    finish_block(head, near.y, far.x, b);
    finish_block(head, far.y, near.x, c);
    finish_block(head, far.y, far.x, d);
}
