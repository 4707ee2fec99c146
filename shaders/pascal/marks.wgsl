// Marks the pixels of the window. Only those whose code allows it are read.

@group(0) @binding(4) var<storage, read> codes: array<vec4<u32>>;
@group(0) @binding(5) var<storage, read> incoming: array<u32>;
@group(0) @binding(6) var<storage, read> truth: array<u32>;
@group(0) @binding(7) var<storage, read_write> ledger: Ledger;

// 1 for each code that has a slot with kept pixels.
var<workgroup> is_candidate: array<u32, 256>;

fn has_kept(first_slot: u32, slots: u32) -> bool {
    return place_of(min(first_slot + slots, 2u * SLOTS)).x > place_of(min(first_slot, 2u * SLOTS)).x;
}

fn four_candidates(word: u32) -> u32 {
    let own = unpacked(word);
    return is_candidate[own.x] | (is_candidate[own.y] << 1u) | (is_candidate[own.z] << 2u) | (is_candidate[own.w] << 3u);
}

fn sixteen_candidates(words: vec4<u32>) -> u32 {
    let fours = vec4(four_candidates(words.x), four_candidates(words.y), four_candidates(words.z), four_candidates(words.w));
    return dot(fours << (4u * FOUR), vec4(1u));
}

// A bit for each of 32 pixels of the chunk that may be in the window.
fn candidates_from(pixel: u32) -> u32 {
    if pixel >= parameters.pixels {
        return 0u;
    }
    let all = sixteen_candidates(codes[pixel / 16u]) | (sixteen_candidates(codes[pixel / 16u + 1u]) << 16u);
    return all & (0xffffffffu >> (32u - min(parameters.pixels - pixel, 32u)));
}

fn run(item: u32, thread: Thread) {
    let seat = seat_of(thread);
    for (var code = seat.w; code <= NO_CODE; code += GROUP) {
        is_candidate[code] = u32(has_kept(code * SLOTS_PER_CODE, SLOTS_PER_CODE));
    }
    workgroupBarrier();
    let part = parameters.first / (32u * PART_WORDS) + item;
    // The marks, and the pixels that were read.
    var counts = ZERO;
    for (var word = first_word(seat, part); word < first_word(seat, part) + OWN_WORDS; word++) {
        let first = 32u * word - parameters.first;
        let candidates = candidates_from(first);
        var mark = 0u;
        for (var rest = candidates; rest != 0u; rest &= rest - 1u) {
            let pixel = first + firstTrailingBit(rest);
            let key = key_of(incoming[pixel], byte_of(truth[pixel / 4u], pixel));
            mark |= u32(has_kept(slot_of(key, cost_of(key)), 1u)) << firstTrailingBit(rest);
        }
        marks[word] = mark;
        counts += countOneBits(vec2(mark, candidates));
    }
    let total = group_scan(seat, counts, false).total;
    if seat.w == 0u {
        part_counts[part] = total.x;
        atomicAdd(&ledger.moved_kib, divided(5u * total.y, 1024u));
    }
}
