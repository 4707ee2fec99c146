// Attention in one pass over the keys, with a running softmax (Dao et al., 2022), so that no scores are ever stored.
// A workgroup takes ATTENTION_QUERIES queries of one head. A thread takes 4 of them: against some keys of each step,
// and then for as many features of the values.

struct Parameters {
    width: u32,
    tokens: u32,
    // A multiple of STEP. The columns beyond the tokens give no keys.
    columns: u32,
}

const HEAD: u32 = 64u;
// The keys of one step. As many as a head has features, so that the threads divide both alike.
const STEP: u32 = HEAD;
// The threads across the queries, and down the keys or features. Each has BLOCKS blocks of 4 × 4.
const ACROSS: u32 = ATTENTION_QUERIES / 4u;
const DOWN: u32 = STEP / ATTENTION_KEYS;
const BLOCKS: u32 = ATTENTION_KEYS / 4u;
const GROUP: u32 = ACROSS * DOWN;
const NO_KEY: f32 = -1e30;

// The rows of the queries, of the keys and of the values, with a column for each token.
@group(0) @binding(1) var<storage, read> split: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> output: array<vec4<f32>>;

// The weight of each key of the step for each query, and a value for each thread's queries.
var<workgroup> key_weights: array<vec4<f32>, STEP * ACROSS>;
var<workgroup> offered: array<vec4<f32>, GROUP>;

fn four_at(row: u32, four: u32) -> vec4<f32> {
    return split[row * (parameters.columns / 4u) + four];
}

// Element `i` of the result is that of `sums`, plus `queries` times `factors[i]`.
fn add_outer(sums: mat4x4<f32>, factors: vec4<f32>, queries: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(
        fma(queries, factors.xxxx, sums[0]),
        fma(queries, factors.yyyy, sums[1]),
        fma(queries, factors.zzzz, sums[2]),
        fma(queries, factors.wwww, sums[3]),
    );
}

fn run(item: u32, thread: Thread) {
    let own = vec2(thread.lane % ACROSS, thread.lane / ACROSS);
    let groups = parameters.columns / ATTENTION_QUERIES;
    let top = item / groups * HEAD;
    let queries = item % groups * ACROSS + own.x;
    var largest = vec4(NO_KEY);
    var total = vec4(0.0);
    var means = array<mat4x4<f32>, BLOCKS>();
    for (var first = 0u; first < parameters.tokens; first += STEP) {
        var scores = array<mat4x4<f32>, BLOCKS>();
        for (var feature = 0u; feature < HEAD; feature += 16u) {
            for (var step = 0u; step < 16u; step++) {
                let row = top + feature + step;
                let asked = four_at(row, queries);
                for (var block = 0u; block < BLOCKS; block++) {
                    let keys = four_at(parameters.width + row, first / 4u + own.y + block * DOWN);
                    scores[block] = add_outer(scores[block], keys, asked);
                }
            }
        }
        var best = largest;
        for (var key = 0u; key < ATTENTION_KEYS; key++) {
            let token = first + 4u * (own.y + key / 4u * DOWN) + key % 4u;
            scores[key / 4u][key % 4u] = select(vec4(NO_KEY), scores[key / 4u][key % 4u], token < parameters.tokens);
            best = max(best, scores[key / 4u][key % 4u]);
        }
        offered[thread.lane] = best;
        workgroupBarrier();
        for (var other = 0u; other < DOWN; other++) {
            best = max(best, offered[other * ACROSS + own.x]);
        }
        // What has been summed so far was measured from a smaller maximum.
        let fade = exp(largest - best);
        largest = best;
        total *= fade;
        for (var key = 0u; key < ATTENTION_KEYS; key++) {
            let weight = exp(scores[key / 4u][key % 4u] - largest);
            key_weights[(4u * (own.y + key / 4u * DOWN) + key % 4u) * ACROSS + own.x] = weight;
            total += weight;
            means[key / 4u][key % 4u] *= fade;
        }
        workgroupBarrier();
        for (var part = 0u; part < STEP / 4u; part += 4u) {
            for (var step = 0u; step < 4u; step++) {
                let at = 4u * (part + step) * ACROSS + own.x;
                let weights = mat4x4(key_weights[at], key_weights[at + ACROSS], key_weights[at + 2u * ACROSS], key_weights[at + 3u * ACROSS]);
                for (var feature = 0u; feature < ATTENTION_KEYS; feature++) {
                    let values = four_at(2u * parameters.width + top + own.y + feature * DOWN, first / 4u + part + step);
                    var mean = fma(weights[0], values.xxxx, means[feature / 4u][feature % 4u]);
                    mean = fma(weights[2], values.zzzz, fma(weights[1], values.yyyy, mean));
                    means[feature / 4u][feature % 4u] = fma(weights[3], values.wwww, mean);
                }
            }
        }
    }
    offered[thread.lane] = total;
    workgroupBarrier();
    total = vec4(0.0);
    for (var other = 0u; other < DOWN; other++) {
        total += offered[other * ACROSS + own.x];
    }
    for (var feature = 0u; feature < ATTENTION_KEYS; feature++) {
        output[(top + own.y + feature * DOWN) * (parameters.columns / 4u) + queries] = means[feature / 4u][feature % 4u] / total;
    }
}
