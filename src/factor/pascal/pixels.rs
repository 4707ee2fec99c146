//! The three passes over all pixels. Keys are worked out afresh where they are needed, which is quicker than storing them.

use std::hint::select_unpredictable;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::fixed::{ONE, ONES, SIDE_SHIFT, SLOTS, WIDTH, cost};
use super::prune::Histogram;
use super::window::Rule;
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts};
use crate::factor::primitives::search;

/// The pixels of one parallel task.
const TASK: usize = 1 << 17;
/// Pixels that go through each vectorised loop together.
const BLOCK: usize = 256;
/// A table that is indexed by slot modulo this needs no bounds checks.
const TABLE: usize = (2 * SLOTS + 1).next_power_of_two();
/// An entry of a task's histogram has a count in its lowest bits, and above them the sum of its pixels' [`position`]s.
/// That may wrap around, but what is left of it without their slot does not.
const COUNT_BITS: u32 = TASK.ilog2() + 1;

/// Incoming messages and true labels.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    incoming: &'a [f32],
    truth: &'a [u8],
    pub counts: LabelCounts,
    pub scale: f32,
}

/// A key's slot times [`WIDTH`], plus its cost's offset into the bucket. Void pixels get the slot after both sides'.
#[inline(always)]
fn position(key: u32, counts: LabelCounts) -> u64 {
    let cost = cost(key, counts);
    u64::from((key >> SIDE_SHIFT) * SLOTS as u32) * WIDTH + (WIDTH - 1) + cost + cost / ONE
}

impl<'a> Pixels<'a> {
    pub fn new(incoming: &'a [f32], truth: &'a [u8], counts: LabelCounts, scale: f32) -> Self {
        Self { incoming, truth, counts, scale }
    }

    /// A pixel's side, and then what flipping it away from the truth costs, within 0 to 1.
    #[inline(always)]
    fn key(&self, difference: f32, label: u8) -> u32 {
        let side = u32::from(label != FOREGROUND) + u32::from(label > FOREGROUND);
        let bits = (difference * self.scale.recip()).to_bits() ^ (u32::from(label == BACKGROUND) << 31);
        // As integers, floats keep their order and every negative one is below zero.
        (side << SIDE_SHIFT) | ((bits as i32).clamp(0, 1f32.to_bits() as i32) as u32 * u32::from(side < 2))
    }

    /// [`cost`] as a float, which is enough where nothing is summed.
    #[inline(always)]
    pub fn rough_cost(&self, key: u32) -> f32 {
        (f32::from_bits(key % (1 << SIDE_SHIFT)) * self.counts.foreground.max(1) as f32).min(1.0)
    }

    fn tasks(self) -> impl IndexedParallelIterator<Item = Self> {
        let parts = self.incoming.par_chunks(TASK).zip(self.truth.par_chunks(TASK));
        parts.map(move |(incoming, truth)| Self { incoming, truth, ..self })
    }

    #[inline(always)]
    fn blocks(self) -> impl Iterator<Item = (&'a [f32], &'a [u8])> {
        self.incoming.chunks(BLOCK).zip(self.truth.chunks(BLOCK))
    }

    #[inline(always)]
    fn find_keys<'k>(&self, (incoming, truth): (&[f32], &[u8]), keys: &'k mut [u32; BLOCK]) -> &'k [u32] {
        for ((key, &difference), &label) in keys.iter_mut().zip(incoming).zip(truth) {
            *key = self.key(difference, label);
        }
        &keys[..incoming.len()]
    }

    /// The least key that falls in a slot or a later one.
    pub fn first_key(&self, first: usize) -> u32 {
        let side = (first / SLOTS) << SIDE_SHIFT;
        let is_earlier = |key: usize| position(key as u32, self.counts) < first as u64 * WIDTH;
        search(side..side + 1f32.to_bits() as usize + 1, side, is_earlier) as u32
    }

    pub fn pascal_histogram(self) -> Histogram {
        let merge = |mut total: Histogram, part: Histogram| {
            total.totals.iter_mut().zip(part.totals).for_each(|(total, part)| *total += part);
            Histogram { saw_nan: total.saw_nan || part.saw_nan, ..total }
        };
        self.tasks().map(count).reduce_with(merge).unwrap_or_else(|| count(self))
    }

    /// The bits of the incoming messages at which a pixel of one side has its key in a range.
    fn messages_with(&self, keys: &Range<u32>) -> Range<u32> {
        let (label, sign) = if keys.start >> SIDE_SHIFT == 0 { (FOREGROUND, 0) } else { (BACKGROUND, 1 << 31) };
        let first = |key: u32| {
            let is_below = |size: usize| self.key(f32::from_bits(sign | size as u32), label) < key;
            sign | search(0..f32::INFINITY.to_bits() as usize, 0, is_below) as u32
        };
        first(keys.start)..first(keys.end)
    }

    /// The key and index of each pixel whose key is in one of the ranges, which hold no cost of 0 or 1.
    pub fn pascal_compact(self, ranges: &[Range<u32>]) -> Vec<(u32, u32)> {
        if ranges.is_empty() {
            return Vec::new();
        }
        let ranges: Vec<_> = ranges.iter().map(|keys| self.messages_with(keys)).collect();
        let parts = self.tasks().enumerate().map(|(task, pixels)| compact(pixels, task * TASK, &ranges));
        parts.collect::<Vec<_>>().concat()
    }

    /// Answers every pixel from its cost, its true label, and the last rule whose key it reaches.
    pub fn message_differences<T: Copy + Send>(
        self,
        rules: &[(u32, Rule)],
        answers: &mut [T],
        answer: impl Fn(Rule, f32, u8) -> T + Copy + Sync,
    ) {
        let tasks = self.tasks().zip(answers.par_chunks_mut(TASK));
        tasks.for_each(|(pixels, answers)| Arch::new().dispatch(Answer { pixels, rules, answers, answer }));
    }
}

#[pulp::with_simd(count = Arch::new())]
#[inline(always)]
fn count_with<'a, S: Simd>(_simd: S, pixels: Pixels<'a>) -> Histogram {
    // Alternate pixels go to two tables, so that a run of equal slots waits half as long for its own stores.
    let (mut tables, mut saw_nan) = ([[0u64; TABLE + 64]; 2], false);
    let (mut keys, mut entries) = ([0; BLOCK], [0; BLOCK]);
    for block @ (incoming, _) in pixels.blocks() {
        // In loops of their own, keys fill whole vectors and no step waits long for the one before.
        saw_nan |= incoming.iter().fold(false, |found, message| found | message.is_nan());
        for (entry, &key) in entries.iter_mut().zip(pixels.find_keys(block, &mut keys)) {
            *entry = position(key, pixels.counts) << COUNT_BITS | 1;
        }
        entries[incoming.len()..].fill(0);
        for entries in entries.as_chunks::<8>().0 {
            for (index, entry) in entries.iter().enumerate() {
                let sum = &mut tables[index % 2][((entry >> COUNT_BITS) / WIDTH) as usize % TABLE];
                *sum = sum.wrapping_add(*entry);
            }
        }
    }
    let mut totals = vec![0; 4 * SLOTS];
    for slot in 0..2 * SLOTS {
        let entry = tables[0][slot].wrapping_add(tables[1][slot]);
        let count = entry % (1 << COUNT_BITS);
        let offsets = entry.wrapping_sub((count * slot as u64 * WIDTH) << COUNT_BITS) >> COUNT_BITS;
        totals[slot] = count;
        totals[2 * SLOTS + slot] = match slot % SLOTS {
            0 => 0,
            ONES => count * ONE,
            bucket => count * ((bucket as u64 - 1) * WIDTH + 1) + offsets,
        };
    }
    Histogram { totals, saw_nan }
}

/// `ranges` hold the bits of incoming messages, so that only the few pixels in them need their labels.
#[pulp::with_simd(compact = Arch::new())]
#[inline(always)]
fn compact_with<'a, S: Simd>(_simd: S, pixels: Pixels<'a>, first: usize, ranges: &'a [Range<u32>]) -> Vec<(u32, u32)> {
    let mut marked = Vec::new();
    for (incoming, first_in_task) in pixels.incoming.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        let mut marks = [0u8; BLOCK];
        for pair in ranges.chunks(2) {
            let is_in = |range: &Range<u32>, message: f32| {
                message.to_bits().wrapping_sub(range.start) < range.end - range.start
            };
            let pair = [pair[0].clone(), pair[pair.len() - 1].clone()];
            for (mark, &message) in marks.iter_mut().zip(incoming) {
                *mark |= u8::from(is_in(&pair[0], message) | is_in(&pair[1], message));
            }
        }
        for (first_in_block, marks) in (0..).step_by(64).zip(marks.as_chunks::<64>().0) {
            // The product gathers the lowest bit of eight bytes in its top byte.
            let words = marks.as_chunks().0.iter().map(|eight| u64::from_le_bytes(*eight));
            let bytes = words.map(|word| word.wrapping_mul(0x0102_0408_1020_4080) >> 56);
            let mut bits = bytes.rev().fold(0, |bits, byte| (bits << 8) | byte);
            while bits != 0 {
                marked.push(first_in_task + first_in_block + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
    // The labels are not in the cache. In a loop without branches, many are fetched at one time.
    let labels: Vec<u8> = marked.iter().map(|&index| pixels.truth[index]).collect();
    let mut kept = Vec::with_capacity(marked.len());
    for (index, label) in marked.into_iter().zip(labels) {
        let message = pixels.incoming[index];
        // A message's sign tells the side on which it has a cost.
        if label == u8::from(message > 0.0) {
            kept.push((pixels.key(message, label), (first + index) as u32));
        }
    }
    kept
}

struct Answer<'a, T, F> {
    pixels: Pixels<'a>,
    rules: &'a [(u32, Rule)],
    answers: &'a mut [T],
    answer: F,
}

impl<T: Copy, F: Fn(Rule, f32, u8) -> T> WithSimd for Answer<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        const RULES_AT_ONCE: usize = 4;
        let Self { pixels, rules, answers, answer } = self;
        // There are few rules, and choosing among them in registers is quicker than looking each pixel's up.
        let padded = |rules: &[(u32, Rule)]| std::array::from_fn(|index| rules[index.min(rules.len() - 1)]);
        let groups: Vec<[(u32, Rule); RULES_AT_ONCE]> = rules.chunks(RULES_AT_ONCE).map(padded).collect();
        for ((incoming, truth), answers) in pixels.blocks().zip(answers.chunks_mut(BLOCK)) {
            for &group in &groups {
                for ((slot, &difference), &label) in answers.iter_mut().zip(incoming).zip(truth) {
                    let (key, mut rule) = (pixels.key(difference, label), group[0].1);
                    for (first, next) in group {
                        rule = rule.or_if(key >= first, next);
                    }
                    *slot = select_unpredictable(key >= group[0].0, answer(rule, pixels.rough_cost(key), label), *slot);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::factor::pascal::MAX_VARIABLES;
    use crate::factor::pascal::fixed::FRACTION;

    #[test]
    fn a_cost_is_the_exact_product_with_halves_rounded_up() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..200_000 {
            // Few bits in the mantissa and in `P` make halves common.
            let mantissa = rng.random_range(0..1u32 << 23) & (u32::MAX << rng.random_range(0..24));
            let foreground = (rng.random_range(1..=MAX_VARIABLES) >> rng.random_range(0..27)).max(1);
            let exponent = rng.random_range(60..127u32);
            let doubled = (u128::from(mantissa | 1 << 23) * foreground as u128) << (FRACTION + 1) >> (150 - exponent);
            let found = cost(exponent << 23 | mantissa, LabelCounts { foreground, background: 0 });
            assert_eq!(u128::from(found), doubled.div_ceil(2).min(ONE.into()), "{mantissa} {exponent} {foreground}");
        }
    }
}
