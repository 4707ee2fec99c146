// The labels of `data::mask`. They are bytes, four to a word.

const BACKGROUND: u32 = 0u;
const FOREGROUND: u32 = 1u;
const VOID: u32 = 255u;

const BYTE_SHIFTS = vec4(0u, 8u, 16u, 24u);
// The places of a word's bytes, or of a vector's values.
const FOUR = vec4(0u, 1u, 2u, 3u);

fn unpacked(word: u32) -> vec4<u32> {
    return (vec4(word) >> BYTE_SHIFTS) & vec4(0xffu);
}

fn packed(bytes: vec4<u32>) -> u32 {
    return dot(bytes << BYTE_SHIFTS, vec4(1u));
}

// The byte that has an index in its array, from the word that holds it.
fn byte_of(word: u32, index: u32) -> u32 {
    return (word >> (8u * (index % 4u))) & 0xffu;
}
