//! Sorting and scanning: the CPU twins of `gpu::sort` and `gpu::scan`.

use crate::gpu::Scan;
use crate::profile;

/// Sorts `(key, value)` pairs by key, and equal keys by value.
pub fn sort_pairs(pairs: &mut [(u32, u32)]) {
    /// Splits the pairs at their middle for each thread. The standard sort is twice as quick as rayon's.
    fn in_parts(pairs: &mut [(u32, u32)], threads: usize) {
        let order = |&(key, value): &(u32, u32)| u64::from(key) << 32 | u64::from(value);
        if threads == 1 || pairs.len() < 1 << 13 {
            return pairs.sort_unstable_by_key(order);
        }
        let (low, _, high) = pairs.select_nth_unstable_by_key(pairs.len() / 2, order);
        rayon::join(|| in_parts(low, threads.div_ceil(2)), || in_parts(high, threads.div_ceil(2)));
    }
    let _kernel = profile::kernel("sort");
    in_parts(pairs, rayon::current_num_threads());
}

/// Replaces each value by a prefix sum or a running maximum.
pub fn scan(values: &mut [u64], scan: Scan) {
    fn run<'a>(values: impl Iterator<Item = &'a mut u64>, combine: impl Fn(u64, u64) -> u64) {
        values.fold(0, |total, value| {
            *value = combine(total, *value);
            *value
        });
    }
    let _kernel = profile::kernel("scan");
    match scan {
        Scan::Sum => run(values.iter_mut(), u64::wrapping_add),
        Scan::Maximum => run(values.iter_mut(), u64::max),
        Scan::MaximumBackward => run(values.iter_mut().rev(), u64::max),
    }
}

/// The scanned value before `index`.
pub fn before(scanned: &[u64], index: usize) -> u64 {
    index.checked_sub(1).map_or(0, |last| scanned[last])
}

/// The first index in `range` at which `goes_on` fails, or its end. The search spreads out from `near`.
pub fn search(range: std::ops::Range<usize>, near: usize, goes_on: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high, mut reach) = (near, near, 1);
    while low > range.start && !goes_on(low - 1) {
        (low, high, reach) = (low.saturating_sub(reach).max(range.start), low - 1, 2 * reach);
    }
    while high < range.end && goes_on(high) {
        (low, high, reach) = (high + 1, (high + reach).min(range.end), 2 * reach);
    }
    while low < high {
        let middle = low.midpoint(high);
        if goes_on(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
