//! The loss as a function of the two counts of errors.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{FRACTION, ONE};
use crate::data::{BACKGROUND, FOREGROUND};

/// How many pixels are truly foreground and truly background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sides {
    /// `P`, the true foreground pixels.
    pub foreground: usize,
    /// The true background pixels.
    pub background: usize,
}

impl Sides {
    /// Counts the labels of a truth.
    pub fn of(truth: &[u8]) -> Self {
        const TASK: usize = 1 << 18;
        // Counts that fit a byte take a sixteenth of the instructions.
        let count = |labels: &[u8], label: u8| -> usize {
            labels
                .chunks(192)
                .map(|run| usize::from(run.iter().fold(0, |count, &found| count + u8::from(found == label))))
                .sum()
        };
        let of = |labels: &[u8]| Self { foreground: count(labels, FOREGROUND), background: count(labels, BACKGROUND) };
        if truth.len() <= TASK { of(truth) } else { truth.par_chunks(TASK).map(of).sum() }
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

    /// `P·IoU` in fixed point. Without foreground, `P` counts as 1.
    fn overlap(&self, missed: usize, spurious: usize) -> u64 {
        match self.foreground as u128 {
            0 => ONE * u64::from(spurious == 0),
            p => (((p * (p - missed as u128)) << FRACTION) / (p + spurious as u128)) as u64,
        }
    }

    /// `P·F` for counts of errors and what they cost. An offset keeps it above any one cost, and so unsigned.
    pub(super) fn objective(&self, [missed, spurious]: [usize; 2], paid: u64) -> u64 {
        (self.known() as u64 + 2) * ONE - self.overlap(missed, spurious) - paid
    }

    /// What any false negative earns, in fixed point.
    pub(super) fn miss_earns(&self, spurious: usize) -> u64 {
        self.overlap(self.foreground.saturating_sub(1), spurious)
    }

    /// Whether one more false positive earns more than it costs.
    pub(super) fn addition_pays(&self, [missed, spurious]: [usize; 2], cost: u64) -> bool {
        let (p, union) = (self.foreground as f64, (self.foreground + spurious) as f64);
        union == 0.0 || cost as f64 * union * (union + 1.0) < p * (p - missed as f64) * ONE as f64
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
