//! The counts of true labels, and `1 − IoU` as a function of the two counts of errors.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{BACKGROUND, FOREGROUND};

/// How many pixels are truly foreground and truly background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelCounts {
    /// `P`, the true foreground pixels.
    pub foreground: usize,
    /// The true background pixels.
    pub background: usize,
}

impl LabelCounts {
    /// Counts the labels of a truth.
    pub fn of(truth: &[u8]) -> Self {
        const TASK: usize = 1 << 18;
        // Counts that fit a byte take a sixteenth of the instructions.
        let count = |labels: &[u8], label: u8| -> usize {
            let of_run = |run: &[u8]| run.iter().fold(0, |count, &found| count + u8::from(found == label));
            labels.chunks(192).map(|run| usize::from(of_run(run))).sum()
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
}

impl std::iter::Sum for LabelCounts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            foreground: a.foreground + b.foreground,
            background: a.background + b.background,
        })
    }
}
