//! Finding the buckets in which a count of flips may come within `1/P` of the optimum. No other can decide a message.

use std::ops::Range;

use super::fixed::{END, ONE, ONES, SLOTS, WIDTH};
use crate::data::LabelCounts;
use crate::factor::primitives::{before, scan, search};
use crate::gpu::Scan;

/// The unit in which slack is rounded up.
const GRAIN: u64 = ONE / 16;

pub struct Histogram {
    /// The count of each slot, and then the sum of its costs.
    pub totals: Vec<u64>,
    pub saw_nan: bool,
}

/// Where each slot's pixels go: its kept pixels among the sorted ones, and its items among all items.
pub struct Layout {
    /// Its totals are scanned.
    pub histogram: Histogram,
    /// The scanned counts of kept pixels in the low halves, and of items in the high ones.
    pub places: Vec<u64>,
}

impl Histogram {
    /// The pixels of a slot's side that come before it, and what they cost.
    pub fn start(&self, slot: usize) -> (usize, u64) {
        let within =
            |first: usize| before(&self.totals, first + slot) - before(&self.totals, first + slot / SLOTS * SLOTS);
        (within(0) as usize, within(2 * SLOTS))
    }

    pub fn count(&self, slot: usize) -> usize {
        (self.totals[slot] - before(&self.totals, slot)) as usize
    }

    /// How far the objective inside a bucket can rise above the line between its ends.
    fn slack(&self, slot: usize, counts: LabelCounts) -> u64 {
        let (count, p) = (self.count(slot) as f64, counts.foreground.max(1) as f64);
        let union = ((counts.foreground + self.start(slot).0) as f64).max(1.0);
        let curvature = if slot < SLOTS { 0.0 } else { ((p / union).powi(2) * count / (4.0 * union)).min(0.5) };
        (1.001 * count * (0.25 / (ONE / WIDTH) as f64 + curvature) * (ONE / GRAIN) as f64).ceil() as u64 * GRAIN
    }

    /// For the count of flips at which each slot starts: a value that is reached, and one that is not exceeded.
    pub fn pascal_bounds(&self, counts: LabelCounts) -> (Vec<u64>, Vec<u64>) {
        let mut bucket = 1;
        let bounds = |slot: usize| {
            if matches!(slot % SLOTS, 0 | END) {
                return (0, 0);
            }
            let (flips, paid) = self.start(slot);
            // The other side's best count lies in the first bucket beyond which no flip pays.
            let other = if slot < SLOTS {
                let pays = |bucket: usize| {
                    counts.addition_pays([flips, self.start(SLOTS + bucket + 1).0], bucket as u64 * WIDTH)
                };
                bucket = search(1..ONES - 1, bucket, pays);
                SLOTS + bucket
            } else {
                (counts.miss_earns(flips).div_ceil(WIDTH) as usize).clamp(1, ONES - 1)
            };
            let [first, last] = [other, other + 1].map(|end| {
                let (others, more) = self.start(end);
                counts.objective(if slot < SLOTS { [flips, others] } else { [others, flips] }, paid + more)
            });
            (first.max(last), first.max(last) + self.slack(other, counts))
        };
        (0..2 * SLOTS).map(bounds).unzip()
    }
}

impl Layout {
    pub fn new(mut histogram: Histogram, counts: LabelCounts) -> Self {
        scan(&mut histogram.totals, Scan::Sum);
        let (reached, ceilings) = histogram.pascal_bounds(counts);
        let best = reached.into_iter().max().unwrap_or(0);
        // A kept bucket has an item for each pixel. One item stands for any other, and for all pixels of a clamped cost.
        let pascal_window = |slot: usize| {
            let count = histogram.count(slot) as u64;
            match slot % SLOTS {
                0 | ONES => count.min(1) << 32,
                END => 1 << 32,
                _ if ceilings[slot].max(ceilings[slot + 1]) + histogram.slack(slot, counts) + ONE + GRAIN < best => {
                    1 << 32
                }
                _ => count << 32 | count,
            }
        };
        let mut places: Vec<u64> = (0..2 * SLOTS).map(pascal_window).collect();
        scan(&mut places, Scan::Sum);
        Self { histogram, places }
    }

    /// The slots that hold pixels, joined where they are all kept, or all dropped and so share a rule.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let is_alike = |&a: &usize, &b: &usize| {
            a / SLOTS == b / SLOTS
                && a % SLOTS != 0
                && b % SLOTS != ONES
                && self.kept(a).is_empty() == self.kept(b).is_empty()
        };
        let slots: Vec<usize> = (0..2 * SLOTS).filter(|&slot| self.histogram.count(slot) > 0).collect();
        slots.chunk_by(is_alike).map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }

    /// A slot's pixels among the sorted ones.
    pub fn kept(&self, slot: usize) -> Range<usize> {
        before(&self.places, slot) as u32 as usize..self.places[slot] as u32 as usize
    }

    /// A slot's first item. After the last slot, the number of items.
    pub fn first_item(&self, slot: usize) -> usize {
        (before(&self.places, slot) >> 32) as usize
    }
}
