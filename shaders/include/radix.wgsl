// What the three kernels of a radix pass share. Together they are the twin of `primitives::sort_pairs`.

const DIGITS: u32 = 256u;
// `counts` has a row of MOST_PARTS words for each digit, and then the total of each digit.
const TOTALS: u32 = DIGITS * MOST_PARTS;

fn digit_of(key: u32) -> u32 {
    return (key >> parameters.mode) % DIGITS;
}
