// One round of the cut, the twin of `mincut`. A workgroup loads a tile with a halo, and measures the gap there. If that
// is too large, it takes many primal-dual steps (Chambolle & Pock, 2011) in its registers, and stores the tile.

struct Parameters {
    width: u32,
    height: u32,
    // 0 only measures.
    iterations: u32,
    // How far each step is carried beyond its end: 1 not at all, and always less than 2.
    relaxation: f32,
    // The gap that is accepted, as a share of the weight of the edges that are cut.
    tolerance: f32,
    // Whether the scores are new, so that every tile must be measured.
    is_first: u32,
    // Whether settled tiles work on beside unsettled ones, so that flow can pass through them.
    wakes_neighbours: u32,
}

const HALO: u32 = 8u;
// A thread holds a block of 4×4 pixels. There are so many blocks each way.
const SIDE: u32 = (CUT_TILE + 2u * HALO) / 4u;
const GROUP: u32 = SIDE * SIDE;

// The step of the flows relative to that of the labels.
const BALANCE: f32 = 0.2;
// What `f32` rounding leaves of the gap, for each unit of the edges' weights.
const NOISE: f32 = 1e-8;
// What a workgroup reads, at 24 bytes a pixel with its halo, and writes, at 12 without.
const LOADED_KIB: u32 = 24u * 16u * GROUP / 1024u;
const STORED_KIB: u32 = 12u * CUT_TILE * CUT_TILE / 1024u;

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> weights: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> relaxed: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> right_flows: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> down_flows: array<vec4<f32>>;
@group(0) @binding(6) var<storage, read> old_tiles: array<Tile>;
@group(0) @binding(7) var<storage, read_write> new_tiles: array<Tile>;
@group(0) @binding(8) var<storage, read_write> ledger: Ledger;

// Element `i` is row `i` of the pixels.
alias Block = mat4x4<f32>;

// A value for each pixel's edge to the right, and for that downward.
struct Edges {
    right: Block,
    down: Block,
}

struct State {
    scores: Block,
    labels: Block,
    weights: Edges,
    flows: Edges,
}

// Each block's borders, for its neighbours. Neighbours wrap around, over edges that weigh 0.
var<workgroup> last_columns: array<vec4<f32>, GROUP>;
var<workgroup> last_rows: array<vec4<f32>, GROUP>;
var<workgroup> first_columns: array<vec4<f32>, GROUP>;
var<workgroup> first_rows: array<vec4<f32>, GROUP>;

fn uniform_block(value: f32) -> Block {
    return Block(vec4(value), vec4(value), vec4(value), vec4(value));
}

fn times(a: Block, b: Block) -> Block {
    return Block(a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]);
}

fn at_least(a: Block, b: Block) -> Block {
    return Block(max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3]));
}

fn saturated(a: Block) -> Block {
    return Block(saturate(a[0]), saturate(a[1]), saturate(a[2]), saturate(a[3]));
}

// The nearest flows that the weights allow.
fn limited(a: Block, most: Block) -> Block {
    return at_least(Block(min(a[0], most[0]), min(a[1], most[1]), min(a[2], most[2]), min(a[3], most[3])), -1.0 * most);
}

fn above(a: Block, level: f32) -> Block {
    let levels = vec4(level);
    return Block(vec4<f32>(a[0] > levels), vec4<f32>(a[1] > levels), vec4<f32>(a[2] > levels), vec4<f32>(a[3] > levels));
}

fn total(a: Block) -> f32 {
    return dot(a[0] + a[1] + a[2] + a[3], vec4(1.0));
}

// For each pixel, the sum over the edges that end in it. Two calls need a barrier between them.
fn incoming(lane: u32, edges: Edges) -> Block {
    let right = edges.right;
    last_columns[lane] = vec4(right[0].w, right[1].w, right[2].w, right[3].w);
    last_rows[lane] = edges.down[3];
    workgroupBarrier();
    let left = last_columns[(lane + GROUP - 1u) % GROUP];
    return Block(vec4(left.x, right[0].xyz), vec4(left.y, right[1].xyz), vec4(left.z, right[2].xyz), vec4(left.w, right[3].xyz))
        + Block(last_rows[(lane + GROUP - SIDE) % GROUP], edges.down[0], edges.down[1], edges.down[2]);
}

// For each edge, the value at its start less that at its end. Two calls need a barrier between them.
fn falls(lane: u32, a: Block) -> Edges {
    first_columns[lane] = vec4(a[0].x, a[1].x, a[2].x, a[3].x);
    first_rows[lane] = a[0];
    workgroupBarrier();
    let next = first_columns[(lane + 1u) % GROUP];
    return Edges(
        a - Block(vec4(a[0].yzw, next.x), vec4(a[1].yzw, next.y), vec4(a[2].yzw, next.z), vec4(a[3].yzw, next.w)),
        a - Block(a[1], a[2], a[3], first_rows[(lane + SIDE) % GROUP]),
    );
}

// Each pixel's score, less what flows out of it.
fn excess(lane: u32, state: State) -> Block {
    return state.scores - state.flows.right - state.flows.down + incoming(lane, state.flows);
}

// Four pixels of a row. Those outside the canvas have no score and no edges.
struct Row {
    scores: vec4<f32>,
    labels: vec4<f32>,
    right_weights: vec4<f32>,
    down_weights: vec4<f32>,
    right_flows: vec4<f32>,
    down_flows: vec4<f32>,
}

fn is_inside(pixel: vec2<u32>) -> bool {
    return all(pixel < vec2(parameters.width, parameters.height));
}

// The flow across the rim of the halo is held fixed, by counting it among the scores.
fn load_row(pixel: vec2<u32>, block: vec2<u32>, row: u32, home: u32) -> Row {
    var loaded = Row();
    if !is_inside(pixel) {
        return loaded;
    }
    let columns = pixel.x + FOUR;
    let cells = pixel.y * parameters.width + min(columns, vec4(parameters.width - 1u));
    let own = vec4(scores[cells.x], scores[cells.y], scores[cells.z], scores[cells.w]);
    loaded.scores = select(vec4(0.0), clamp(own, vec4(-1e12), vec4(1e12)), columns < vec4(parameters.width));
    loaded.labels = vec4<f32>(loaded.scores > vec4(0.0));
    loaded.right_weights = weights[2u * four_of(pixel, 1u)];
    loaded.down_weights = weights[2u * four_of(pixel, 1u) + 1u];
    if home != UNTOUCHED {
        let four = four_of(pixel, home);
        loaded.labels = relaxed[four];
        loaded.right_flows = right_flows[four];
        loaded.down_flows = down_flows[four];
        if block.x == 0u {
            loaded.scores.x += right_flows[four - 1u].w;
        }
        if block.y == 0u && row == 0u {
            loaded.scores += down_flows[four_of(pixel - vec2(0u, 1u), home)];
        }
    }
    if block.x == SIDE - 1u {
        loaded.scores.w -= loaded.right_flows.w;
        loaded.right_flows.w = 0.0;
        loaded.right_weights.w = 0.0;
    }
    if block.y == SIDE - 1u && row == 3u {
        loaded.scores -= loaded.down_flows;
        loaded.down_flows = vec4(0.0);
        loaded.down_weights = vec4(0.0);
    }
    return loaded;
}

// A block lies in one tile, with the pixels just before it if it is on the rim.
fn load_block(corner: vec2<u32>, block: vec2<u32>) -> State {
    var home = UNTOUCHED;
    if is_inside(corner) {
        home = old_tiles[tile_of(corner)].home;
    }
    let a = load_row(corner, block, 0u, home);
    let b = load_row(corner + vec2(0u, 1u), block, 1u, home);
    let c = load_row(corner + vec2(0u, 2u), block, 2u, home);
    let d = load_row(corner + vec2(0u, 3u), block, 3u, home);
    return State(
        Block(a.scores, b.scores, c.scores, d.scores),
        Block(a.labels, b.labels, c.labels, d.labels),
        Edges(
            Block(a.right_weights, b.right_weights, c.right_weights, d.right_weights),
            Block(a.down_weights, b.down_weights, c.down_weights, d.down_weights),
        ),
        Edges(
            Block(a.right_flows, b.right_flows, c.right_flows, d.right_flows),
            Block(a.down_flows, b.down_flows, c.down_flows, d.down_flows),
        ),
    );
}

fn store_row(pixel: vec2<u32>, home: u32, labels: vec4<f32>, right: vec4<f32>, down: vec4<f32>) {
    if is_inside(pixel) {
        relaxed[four_of(pixel, home)] = labels;
        right_flows[four_of(pixel, home)] = right;
        down_flows[four_of(pixel, home)] = down;
    }
}

// Relaxation overshoots. What is stored is within its limits, so that the flow always bounds the best score.
fn store_block(corner: vec2<u32>, home: u32, state: State) {
    let labels = saturated(state.labels);
    let right = limited(state.flows.right, state.weights.right);
    let down = limited(state.flows.down, state.weights.down);
    store_row(corner, home, labels[0], right[0], down[0]);
    store_row(corner + vec2(0u, 1u), home, labels[1], right[1], down[1]);
    store_row(corner + vec2(0u, 2u), home, labels[2], right[2], down[2]);
    store_row(corner + vec2(0u, 3u), home, labels[3], right[3], down[3]);
}

// How far the score of a block's rounded labels lies below the bound that the flow gives, and how far it may.
// Each term is that of one pixel or edge and cannot be negative, so nothing cancels.
fn measure(lane: u32, state: State) -> vec2<f32> {
    let labels = above(state.labels, 0.5);
    let unmet = at_least(times(excess(lane, state), uniform_block(1.0) - 2.0 * labels), Block());
    let fall = falls(lane, labels);
    let right = times(state.weights.right, times(fall.right, fall.right));
    let down = times(state.weights.down, times(fall.down, fall.down));
    let slack = (right - times(state.flows.right, fall.right)) + (down - times(state.flows.down, fall.down));
    let allowed = parameters.tolerance * total(right + down) + NOISE * total(state.weights.right + state.weights.down);
    return vec2(total(unmet + slack), allowed);
}

// The sum over the workgroup. It borrows the memory of `incoming`.
fn group_total(lane: u32, own: vec4<f32>) -> vec4<f32> {
    last_columns[lane] = own;
    workgroupBarrier();
    if lane < SIDE {
        var sum = vec4(0.0);
        for (var row = 0u; row < SIDE; row++) {
            sum += last_columns[row * SIDE + lane];
        }
        last_rows[lane] = sum;
    }
    workgroupBarrier();
    if lane == 0u {
        var sum = vec4(0.0);
        for (var column = 0u; column < SIDE; column++) {
            sum += last_rows[column];
        }
        last_columns[0] = sum;
    }
    return workgroupUniformLoad(&last_columns[0]);
}

// The weight of each pixel's four edges.
fn edge_sums(lane: u32, edges: Edges) -> Block {
    let sums = edges.right + edges.down + incoming(lane, edges);
    workgroupBarrier();
    return sums;
}

// One over that is a safe step for its label (Pock & Chambolle, 2011).
fn label_steps(edge_weights: Block) -> Block {
    let sums = at_least(BALANCE * edge_weights, uniform_block(1e-20));
    return Block(1.0 / sums[0], 1.0 / sums[1], 1.0 / sums[2], 1.0 / sums[3]);
}

// Flow runs from the higher label to the lower.
fn moved_flows(flows: Block, most: Block, fall: Block) -> Block {
    return flows + parameters.relaxation * (limited(flows + times(most, fall), most) - flows);
}

// A label follows its pixel's excess, and the flows follow the labels as they would be one step later.
fn iterate(lane: u32, start: State, steps: Block) -> State {
    var state = start;
    for (var iteration = 0u; iteration < parameters.iterations; iteration++) {
        let change = saturated(state.labels + times(excess(lane, state), steps)) - state.labels;
        let fall = falls(lane, 0.5 * BALANCE * state.labels + BALANCE * change);
        state.labels += parameters.relaxation * change;
        state.flows.right = moved_flows(state.flows.right, state.weights.right, fall.right);
        state.flows.down = moved_flows(state.flows.down, state.weights.down, fall.down);
    }
    return state;
}

// Whether the tile or one beside it has moved, and whether one was unsettled.
fn news_around(tile: vec2<u32>) -> vec2<u32> {
    var news = vec2(0u);
    for (var other = 0u; other < 9u; other++) {
        let at = min(max(tile + vec2(other % 3u, other / 3u), vec2(1u)) - 1u, tile_counts() - 1u);
        let there = old_tiles[at.y * tile_counts().x + at.x];
        news |= vec2(there.has_moved, there.is_unsettled);
    }
    return news;
}

fn run(index: u32, thread: Thread) {
    let lane = thread.lane;
    let at = vec2(index % tile_counts().x, index / tile_counts().x);
    let news = news_around(at);
    var tile = old_tiles[index];
    tile.has_moved = 0u;
    // Where nothing has moved, the last measure still holds.
    if parameters.is_first != 0u || news.x != 0u {
        let block = vec2(lane % SIDE, lane / SIDE);
        // Left of the canvas and above it, this wraps around to beyond its end.
        let corner = at * CUT_TILE + 4u * block - HALO;
        let is_own = all(4u * block - HALO < vec2(CUT_TILE));
        let state = load_block(corner, block);
        let edge_weights = edge_sums(lane, state.weights);
        let own = measure(lane, state);
        let sums = group_total(lane, vec4(own, select(vec2(0.0), vec2(own.x, total(edge_weights)), is_own)));
        // A tile without edges is right as it is. It neither works nor wakes others, so that the empty tiles between
        // the images of a canvas have no effect on them.
        let has_edges = sums.w > 0.0;
        tile.gap = sums.z;
        tile.is_unsettled = u32(has_edges && sums.x > sums.y);
        let is_woken = has_edges && (parameters.wakes_neighbours & news.y) != 0u;
        if parameters.iterations > 0u && (tile.is_unsettled != 0u || is_woken) {
            tile.home = 1u + tile.home % 2u;
            tile.has_moved = 1u;
            let moved = iterate(lane, state, label_steps(edge_weights));
            if is_own {
                store_block(corner, tile.home, moved);
            }
        }
        if lane == 0u {
            atomicAdd(&ledger.moved_kib, LOADED_KIB + tile.has_moved * STORED_KIB);
        }
    }
    if lane == 0u {
        new_tiles[index] = tile;
    }
}
