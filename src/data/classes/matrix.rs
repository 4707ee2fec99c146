//! Which class was taken for which.

use serde::Serialize;

use super::Classes;
use super::counts::{RUN, only_label};
use crate::data::{Confusion, Mask};
use crate::{Result, ensure};

/// The pixels of each true label, in rows, that were given each label, in columns.
///
/// ```
/// use holseg::data::{Classes, ConfusionMatrix, Mask};
///
/// let classes = Classes::new(["land", "road", "water"])?;
/// let [found, truth] = [[0, 1, 1, 2], [0, 0, 1, 2]].map(|row| Mask::of_classes(ndarray::arr2(&[row])).unwrap());
/// let matrix = ConfusionMatrix::between(&found, &truth, &classes)?;
/// assert_eq!(matrix.rows()[0], [1, 1, 0]);
/// assert_eq!(matrix.mean_iou(&classes), (0.5 + 0.5 + 1.0) / 3.0);
/// # Ok::<(), holseg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ConfusionMatrix(Vec<Vec<u64>>);

impl ConfusionMatrix {
    /// A matrix of no pixels.
    pub fn new(classes: &Classes) -> Self {
        Self(vec![vec![0; classes.labels()]; classes.labels()])
    }

    /// Counts over two masks of one size. Pixels that are void in either are left out.
    pub fn between(predicted: &Mask, truth: &Mask, classes: &Classes) -> Result<Self> {
        ensure!(
            predicted.frame() == truth.frame(),
            "the prediction is {}×{} but its mask is {}×{}",
            predicted.width(),
            predicted.height(),
            truth.width(),
            truth.height()
        );
        Ok(Self::of_labels(predicted.labels(), truth.labels(), classes))
    }

    pub(crate) fn of_labels(found: &[u8], truth: &[u8], classes: &Classes) -> Self {
        let mut matrix = Self::new(classes);
        let mut add = |found: u8, truth: u8, count: usize| {
            if let Some(sum) = matrix.0.get_mut(usize::from(truth)).and_then(|row| row.get_mut(usize::from(found))) {
                *sum += count as u64;
            }
        };
        let ((found_runs, found_rest), (true_runs, true_rest)) = (found.as_chunks(), truth.as_chunks());
        for (found, truth) in found_runs.iter().zip(true_runs) {
            match only_label(found).zip(only_label(truth)) {
                Some((found, truth)) => add(found, truth, RUN),
                None => found.iter().zip(truth).for_each(|(&found, &truth)| add(found, truth, 1)),
            }
        }
        found_rest.iter().zip(true_rest).for_each(|(&found, &truth)| add(found, truth, 1));
        matrix
    }

    /// Adds the counts of another matrix of the same classes.
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().flatten().zip(other.0.iter().flatten()).for_each(|(sum, count)| *sum += count);
    }

    /// The counts.
    pub fn rows(&self) -> &[Vec<u64>] {
        &self.0
    }

    /// The pixels that are wrong, and all pixels.
    pub(crate) fn errors(&self) -> [u64; 2] {
        let all = self.0.iter().flatten().sum();
        [all - self.0.iter().enumerate().map(|(label, row)| row[label]).sum::<u64>(), all]
    }

    /// Each class but the background, against all other labels together.
    pub fn per_class(&self, classes: &Classes) -> Vec<Confusion> {
        let [_, all] = self.errors();
        let of_class = |label: usize| {
            let (real, said): (u64, u64) = (self.0[label].iter().sum(), self.0.iter().map(|row| row[label]).sum());
            let both = self.0[label][label];
            Confusion {
                true_positives: both,
                false_positives: said - both,
                false_negatives: real - both,
                true_negatives: all + both - real - said,
            }
        };
        classes.scored().map(usize::from).map(of_class).collect()
    }

    /// The mean IoU of those classes. One that is neither true nor predicted anywhere is left out.
    pub fn mean_iou(&self, classes: &Classes) -> f64 {
        let all = self.per_class(classes);
        let ious: Vec<f64> = all.iter().filter(|class| class.union() > 0).map(Confusion::iou).collect();
        if ious.is_empty() { 1.0 } else { ious.iter().sum::<f64>() / ious.len() as f64 }
    }
}
