// What the three kernels of a radix pass share. Together they are the twin of `primitives::sort_pairs`.

struct Parameters {
    // The length, unless `extent` has a smaller one.
    most: u32,
    // The lowest bit of the digit.
    shift: u32,
}

const DIGITS: u32 = 256u;
// `counts` has a row of MAX_PARTS words for each digit, and then the total of each digit.
const TOTALS: u32 = DIGITS * MAX_PARTS;

fn digit_of(key: u32) -> u32 {
    return (key >> parameters.shift) % DIGITS;
}
