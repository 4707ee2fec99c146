//! How many pixels have each label.

use serde::{Deserialize, Serialize};

use crate::data::{BACKGROUND, VOID};

/// Labels are counted this many at a time where they are all the same, as most are.
pub(super) const RUN: usize = 16;

/// The label of a run of labels, if they are all the same.
#[inline(always)]
pub(super) fn only_label(run: &[u8; RUN]) -> Option<u8> {
    (*run == [run[0]; RUN]).then_some(run[0])
}

/// The pixels of each label, up to the last that has any. Void is not counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassCounts(Vec<usize>);

impl ClassCounts {
    /// Counts some rows of labels.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut counts = [0; 256];
        for (runs, rest) in rows.into_iter().map(<[u8]>::as_chunks) {
            for run in runs {
                match only_label(run) {
                    Some(label) => counts[usize::from(label)] += RUN,
                    None => run.iter().for_each(|&label| counts[usize::from(label)] += 1),
                }
            }
            rest.iter().for_each(|&label| counts[usize::from(label)] += 1);
        }
        Self::trimmed(&counts[..VOID.into()])
    }

    fn trimmed(counts: &[usize]) -> Self {
        Self(counts[..counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1)].to_vec())
    }

    pub fn get(&self, label: u8) -> usize {
        self.0.get(usize::from(label)).copied().unwrap_or(0)
    }

    /// The labels that have pixels.
    pub fn present(&self) -> impl DoubleEndedIterator<Item = u8> + Clone {
        (0..self.0.len() as u8).filter(|&label| self.get(label) > 0)
    }

    pub fn known(&self) -> usize {
        self.0.iter().sum()
    }

    /// The known pixels that have any label but the first.
    pub fn foreground(&self) -> usize {
        self.known() - self.get(BACKGROUND)
    }

    /// What is left without a part of the same pixels.
    pub fn without(&self, part: &Self) -> Self {
        Self::trimmed(&(0..self.0.len() as u8).map(|label| self.get(label) - part.get(label)).collect::<Vec<_>>())
    }
}

impl<'a> std::iter::Sum<&'a Self> for ClassCounts {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        let mut sums = Vec::new();
        for Self(counts) in parts {
            sums.resize(sums.len().max(counts.len()), 0);
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        Self(sums)
    }
}
