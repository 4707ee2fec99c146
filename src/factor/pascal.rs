//! The PASCAL factor of Tarlow & Zemel (2012), by sort and scan. `docs/mathematics.md` derives it.
//!
//! These functions are the CPU twins of the shaders of the same names. Both work in 64-bit fixed point, in units of
//! `1/P` for `P` true foreground pixels, so that sums are exact and do not depend on their order.

use rayon::prelude::*;

use crate::data::{BACKGROUND, FOREGROUND, VOID};

/// The most variables that the factor takes. Up to here, rounding stays below `0.001/P`.
pub const MAX_VARIABLES: usize = 1 << 27;

/// `FRACTION` in `shaders/include/fixed.wgsl`.
const FRACTION: u32 = 36;
pub(crate) const ONE: u64 = 1 << FRACTION;
/// A key's top two bits sort foreground before background before void. The rest is a float from 0 to 1.
const SIDE_SHIFT: u32 = 30;
const CHUNK: usize = 1 << 14;

/// How many pixels are truly foreground and truly background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides {
    /// `P`, the true foreground pixels.
    pub foreground: usize,
    /// The true background pixels.
    pub background: usize,
}

impl Sides {
    /// Counts the labels of a truth.
    pub fn of(truth: &[u8]) -> Self {
        let count = |label: u8| truth.iter().filter(|&&found| found == label).count();
        Self { foreground: count(FOREGROUND), background: count(BACKGROUND) }
    }

    /// The pixels that are not void.
    pub fn known(&self) -> usize {
        self.foreground + self.background
    }

    /// `1 − IoU` with `missed` false negatives and `spurious` false positives.
    pub fn loss(&self, missed: f64, spurious: f64) -> f64 {
        let union = self.foreground as f64 + spurious;
        if union == 0.0 { 0.0 } else { (missed + spurious) / union }
    }

    /// What one more false negative and one more false positive add to the loss: the factor's two messages at a
    /// labelling that is held fixed.
    pub fn slopes(&self, missed: f64, spurious: f64) -> [f64; 2] {
        let union = self.foreground as f64 + spurious;
        [1.0 / union, (self.foreground as f64 - missed) / (union * (union + 1.0))]
    }

    /// `P·IoU` in fixed point.
    fn overlap(&self, missed: usize, spurious: usize) -> u64 {
        let (p, kept) = (self.foreground as u128, (self.foreground - missed) as u128);
        (((p * kept) << FRACTION) / (p + spurious as u128)) as u64
    }
}

impl std::iter::Sum for Sides {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            foreground: a.foreground + b.foreground,
            background: a.background + b.background,
        })
    }
}

/// Turns incoming message differences into sort keys: the pixel's side, then what flipping it costs, within 0 to 1.
pub(crate) fn pascal_keys(incoming: &[f32], truth: &[u8], scale: f32) -> Vec<u32> {
    let inverse = scale.recip();
    let key = |(&difference, &label): (&f32, &u8)| {
        let (side, cost) = match label {
            FOREGROUND => (0, difference * inverse),
            BACKGROUND => (1, -difference * inverse),
            _ => (2, 0.0),
        };
        // As integers, floats keep their order and every negative one is below zero.
        (side << SIDE_SHIFT) | (cost.to_bits() as i32).clamp(0, 1f32.to_bits() as i32) as u32
    };
    incoming.par_iter().zip(truth).with_min_len(CHUNK).map(key).collect()
}

/// Sorts keys, keeping equal ones in order, and returns them with their first positions.
pub(crate) fn radix_sort(keys: &[u32]) -> (Vec<u32>, Vec<u32>) {
    const BITS: u32 = 11;
    let mut pairs: Vec<(u32, u32)> = keys.iter().copied().zip(0..).collect();
    let mut spare = pairs.clone();
    for shift in (0..u32::BITS).step_by(BITS as usize) {
        let digit = |key: u32| (key >> shift) as usize % (1 << BITS);
        let mut starts = [0; 1 << BITS];
        pairs.iter().for_each(|pair| starts[digit(pair.0)] += 1);
        starts.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
        for pair in &pairs {
            let start = &mut starts[digit(pair.0)];
            spare[*start] = *pair;
            *start += 1;
        }
        std::mem::swap(&mut pairs, &mut spare);
    }
    pairs.into_iter().unzip()
}

/// `P` times a key's cost, at most 1. Exact, since a float's mantissa times `P` fits a double.
fn cost(key: u32, sides: Sides) -> u64 {
    let fraction = f64::from(f32::from_bits(key % (1 << SIDE_SHIFT)));
    let scaled = (fraction * sides.foreground.max(1) as f64).min(1.0) * ONE as f64;
    (scaled + 0.5) as u64
}

/// The cost of each sorted key that is not void.
pub(crate) fn pascal_costs(keys: &[u32], sides: Sides) -> Vec<u64> {
    keys[..sides.known()].par_iter().with_min_len(CHUNK).map(|&key| cost(key, sides)).collect()
}

/// Replaces each value by the sum of itself and all before it.
pub(crate) fn prefix_sum(values: &mut [u64]) {
    let mut total = 0;
    for value in values {
        total += *value;
        *value = total;
    }
}

/// Replaces each value by the maximum of itself and all that the iterator gave before it.
pub(crate) fn running_maximum<'a>(values: impl Iterator<Item = &'a mut u64>) {
    let mut best = 0;
    for value in values {
        best = best.max(*value);
        *value = best;
    }
}

/// The first count in `0..=limit` at which `goes_on` fails, searched outward from a nearby count.
fn search_near(near: usize, limit: usize, goes_on: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high, mut reach) = (near, near, 1);
    while low > 0 && !goes_on(low - 1) {
        (low, high, reach) = (low.saturating_sub(reach), low - 1, 2 * reach);
    }
    while high < limit && goes_on(high) {
        (low, high, reach) = (high + 1, (high + reach).min(limit), 2 * reach);
    }
    while low < high {
        let middle = low.midpoint(high);
        if goes_on(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// The best objective for each count of flips on one side: `H(0..=P)`, then `G(0..=B)`.
///
/// Values are `P·F` plus the number of known pixels plus 1, which keeps them above any one cost and so unsigned.
pub(crate) fn pascal_profile(costs: &[u64], sums: &[u64], sides: Sides) -> Vec<u64> {
    let Sides { foreground: p, background } = sides;
    let sum = |count: usize| count.checked_sub(1).map_or(0, |last| sums[last]);
    let top = (sides.known() as u64 + 1) * ONE;
    let value = |n: usize, k: usize| top - sides.overlap(n, k) - sum(n) - (sum(p + k) - sum(p));
    let mut profile = vec![0; sides.known() + 2];
    let (by_missed, by_spurious) = profile.split_at_mut(p + 1);
    by_missed.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
        let mut k = 0;
        for (n, slot) in (chunk * CHUNK..).zip(values) {
            let earns = p as f64 * (p - n) as f64 * ONE as f64;
            k = search_near(k, background, |k| costs[p + k] as f64 * ((p + k) as f64 * (p + k + 1) as f64) < earns);
            *slot = value(n, k);
        }
    });
    by_spurious.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
        let mut n = 0;
        for (k, slot) in (chunk * CHUNK..).zip(values) {
            let earns = sides.overlap(p - 1, k);
            n = search_near(n, p, |n| costs[n] < earns);
            *slot = value(n, k);
        }
    });
    profile
}

/// For each sorted pixel, the four ways to complete a labelling around it.
pub(crate) struct Terms {
    /// It flips with all cheaper pixels, and perhaps more. Scanned backward.
    pub flip_within: Vec<u64>,
    /// It flips in place of a cheaper pixel. Scanned forward.
    pub flip_instead: Vec<u64>,
    /// It stays, and so do all dearer pixels. Scanned forward.
    pub keep_beyond: Vec<u64>,
    /// It stays, and a dearer pixel flips in its place. Scanned backward.
    pub keep_instead: Vec<u64>,
}

pub(crate) fn pascal_terms(costs: &[u64], profile: &[u64], sides: Sides) -> Terms {
    let (p, known) = (sides.foreground, sides.known());
    let after = |rank: usize| rank + 1 + usize::from(rank >= p);
    let each =
        |term: &(dyn Fn(usize) -> u64 + Sync)| (0..known).into_par_iter().with_min_len(CHUNK).map(term).collect();
    let is_last = |rank: usize| rank + 1 == p || rank + 1 == known;
    Terms {
        flip_within: each(&|rank| profile[after(rank)]),
        flip_instead: each(&|rank| profile[after(rank)] + costs[rank]),
        keep_beyond: each(&|rank| profile[after(rank) - 1]),
        keep_instead: each(&|rank| if is_last(rank) { 0 } else { profile[after(rank)] - costs[rank + 1] }),
    }
}

impl Terms {
    /// Takes the running maxima, each side by itself.
    pub(crate) fn scan(&mut self, sides: Sides) {
        let scans = [
            (&mut self.flip_within, true),
            (&mut self.flip_instead, false),
            (&mut self.keep_beyond, false),
            (&mut self.keep_instead, true),
        ];
        scans.into_par_iter().for_each(|(values, backward)| {
            for side in <[_; 2]>::from(values.split_at_mut(sides.foreground)) {
                if backward { running_maximum(side.iter_mut().rev()) } else { running_maximum(side.iter_mut()) }
            }
        });
    }
}

/// The outgoing `m(1) − m(0)` of each pixel, times `scale`.
pub(crate) fn message_differences(costs: &[u64], order: &[u32], terms: &Terms, sides: Sides, scale: f32) -> Vec<f32> {
    let unit = f64::from(scale) / ONE as f64 / sides.foreground.max(1) as f64;
    let mut messages = vec![0.0; order.len()];
    for (rank, (&cost, &pixel)) in costs.iter().zip(order).enumerate() {
        let advantage = if sides.foreground == 0 {
            // Only the first false positive changes the loss, and the cheapest other pixel can supply it.
            costs.get(usize::from(rank == 0)).copied().unwrap_or(ONE)
        } else {
            let flip = terms.flip_instead[rank].max(terms.flip_within[rank] + cost);
            flip.saturating_sub(terms.keep_beyond[rank].max(terms.keep_instead[rank] + cost))
        };
        let size = (advantage as f64 * unit) as f32;
        messages[pixel as usize] = if rank < sides.foreground { 0.0 - size } else { size };
    }
    messages
}

/// One best labelling. Ranks decide it, since thresholding the messages would split ties inconsistently.
pub(crate) fn pascal_labels(costs: &[u64], order: &[u32], terms: &Terms, sides: Sides) -> Vec<u8> {
    let p = sides.foreground;
    let (spurious, earns) = match p {
        0 => (1, 0),
        _ => {
            let spurious = search_near(0, sides.background, |k| terms.flip_within[p + k] > terms.keep_beyond[p + k]);
            (spurious, sides.overlap(p - 1, spurious))
        }
    };
    let mut labels = vec![BACKGROUND; order.len()];
    for (rank, (&cost, &pixel)) in costs.iter().zip(order).enumerate() {
        // A clamped cost hides a larger one: at 0 the flip pays by itself, and at 1 it never can.
        let flips = cost == 0 || if rank < p { cost < earns } else { rank - p < spurious && cost < ONE };
        labels[pixel as usize] = u8::from((rank < p) != flips);
    }
    labels
}

/// The messages of the factor `scale · (1 − IoU)`, and the labelling that maximises it plus the incoming messages.
pub(crate) fn solve(incoming: &[f32], truth: &[u8], sides: Sides, scale: f32) -> (Vec<f32>, Vec<u8>) {
    debug_assert_eq!(truth.iter().filter(|&&label| label != VOID).count(), sides.known());
    let (keys, order) = radix_sort(&pascal_keys(incoming, truth, scale));
    let costs = pascal_costs(&keys, sides);
    let mut sums = costs.clone();
    prefix_sum(&mut sums);
    let profile =
        if sides.foreground == 0 { vec![ONE; sides.known() + 2] } else { pascal_profile(&costs, &sums, sides) };
    let mut terms = pascal_terms(&costs, &profile, sides);
    terms.scan(sides);
    rayon::join(
        || message_differences(&costs, &order, &terms, sides, scale),
        || pascal_labels(&costs, &order, &terms, sides),
    )
}
