// Adds the count and the sum of costs of each slot to `totals`, which holds 64-bit numbers as pairs of words.
// It also writes each pixel's code, so that the next pass reads one byte a pixel instead of five.

@group(0) @binding(1) var<storage, read> incoming: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> codes: array<u32>;

const GROUP: u32 = 256u;
const BUCKETS: u32 = ONES - 1u;

// For each bucket, the low word of the sum of its costs' offsets into it,
var<workgroup> offsets: array<atomic<u32>, 2u * BUCKETS>;
// and its count, with the sum's carries from bit 16 up.
var<workgroup> counts: array<atomic<u32>, 2u * BUCKETS>;

fn add_to(entry: u32, value: Fixed) {
    let low = atomicAdd(&totals[2u * entry], value.x) + value.x;
    let high = value.y + u32(low < value.x);
    if high != 0u {
        atomicAdd(&totals[2u * entry + 1u], high);
    }
}

// Counts a pixel and returns its code. Costs of 0 and of 1 on either side are many, so each thread has its own counts.
fn count(key: u32, clamped: ptr<function, vec4<u32>>) -> u32 {
    let cost = cost_of(key);
    let slot = slot_of(key, cost);
    if slot % SLOTS - 1u < BUCKETS {
        let bucket = slot / SLOTS * BUCKETS + slot % SLOTS - 1u;
        let offset = (cost.x - 1u) % WIDTH;
        let carries = atomicAdd(&offsets[bucket], offset) + offset < offset;
        atomicAdd(&counts[bucket], select(1u, 0x10001u, carries));
        return slot / SLOTS_PER_CODE;
    }
    *clamped += vec4<u32>(vec4(slot) == vec4(0u, ONES, SLOTS, SLOTS + ONES));
    return NO_CODE;
}

fn run(span: u32, thread: Thread) {
    let lane = thread.lane;
    for (var bucket = lane; bucket < 2u * BUCKETS; bucket += GROUP) {
        atomicStore(&offsets[bucket], 0u);
        atomicStore(&counts[bucket], 0u);
    }
    workgroupBarrier();
    var clamped = vec4(0u);
    let end = min((span + 1u) * HISTOGRAM_SPAN, parameters.pixels);
    for (var pixel = span * HISTOGRAM_SPAN + 4u * lane; pixel < end; pixel += 4u * GROUP) {
        let bits = incoming[pixel / 4u];
        let labels = select(vec4(VOID), unpacked(truth[pixel / 4u]), pixel + FOUR < vec4(end));
        let low = vec2(count(key_of(bits.x, labels.x), &clamped), count(key_of(bits.y, labels.y), &clamped));
        let high = vec2(count(key_of(bits.z, labels.z), &clamped), count(key_of(bits.w, labels.w), &clamped));
        codes[pixel / 4u] = packed(vec4(low, high));
    }
    workgroupBarrier();
    for (var bucket = lane; bucket < 2u * BUCKETS; bucket += GROUP) {
        let word = atomicExchange(&counts[bucket], 0u);
        if word != 0u {
            let slot = bucket / BUCKETS * SLOTS + bucket % BUCKETS + 1u;
            let pixels = word & 0xffffu;
            let floor = plus(product(pixels * (bucket % BUCKETS), WIDTH), Fixed(pixels, 0u));
            atomicAdd(&totals[2u * slot], pixels);
            add_to(2u * SLOTS + slot, plus(floor, Fixed(atomicLoad(&offsets[bucket]), word >> 16u)));
        }
    }
    workgroupBarrier();
    atomicAdd(&counts[0], clamped.x | (clamped.y << 16u));
    atomicAdd(&counts[1], clamped.z | (clamped.w << 16u));
    workgroupBarrier();
    if lane < 2u {
        let word = atomicLoad(&counts[lane]);
        atomicAdd(&totals[2u * lane * SLOTS], word & 0xffffu);
        atomicAdd(&totals[2u * (lane * SLOTS + ONES)], word >> 16u);
        add_to(2u * SLOTS + lane * SLOTS + ONES, Fixed(0u, (word >> 16u) * ONE.y));
    }
}
