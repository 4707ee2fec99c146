//! How well predictions match the truth.

use serde::Serialize;

use super::{BACKGROUND, FOREGROUND, Mask};
use crate::{Result, ensure};

/// Pixel counts of a prediction against the truth, void pixels left out.
///
/// A ratio of nothing to nothing is 1: with no chance to err, there was no error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Confusion {
    /// Foreground called foreground.
    pub true_positives: u64,
    /// Background called foreground.
    pub false_positives: u64,
    /// Foreground called background.
    pub false_negatives: u64,
    /// Background called background.
    pub true_negatives: u64,
}

fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 1.0 } else { part as f64 / whole as f64 }
}

impl Confusion {
    /// Counts over two masks of one size.
    pub fn between(predicted: &Mask, truth: &Mask) -> Result<Self> {
        ensure!(
            (predicted.width(), predicted.height()) == (truth.width(), truth.height()),
            "the prediction is {}×{} but its mask is {}×{}",
            predicted.width(),
            predicted.height(),
            truth.width(),
            truth.height()
        );
        let count = |on: bool, label: u8| {
            let pairs = predicted.labels().iter().zip(truth.labels());
            pairs.filter(|&(&said, &real)| (said == FOREGROUND) == on && real == label).count() as u64
        };
        Ok(Self {
            true_positives: count(true, FOREGROUND),
            false_positives: count(true, BACKGROUND),
            false_negatives: count(false, FOREGROUND),
            true_negatives: count(false, BACKGROUND),
        })
    }

    fn errors(&self) -> u64 {
        self.false_positives + self.false_negatives
    }

    /// Intersection over union.
    pub fn iou(&self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.errors())
    }

    /// The Dice coefficient, or F1.
    pub fn dice(&self) -> f64 {
        ratio(2 * self.true_positives, 2 * self.true_positives + self.errors())
    }

    /// The share of predicted foreground that is right.
    pub fn precision(&self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// The share of true foreground that was found.
    pub fn recall(&self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.false_negatives)
    }

    /// The share of pixels that are right.
    pub fn pixel_accuracy(&self) -> f64 {
        let right = self.true_positives + self.true_negatives;
        ratio(right, right + self.errors())
    }
}

impl std::iter::Sum for Confusion {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            true_positives: a.true_positives + b.true_positives,
            false_positives: a.false_positives + b.false_positives,
            false_negatives: a.false_negatives + b.false_negatives,
            true_negatives: a.true_negatives + b.true_negatives,
        })
    }
}

/// The result on one image.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ImageScore {
    /// The image's name.
    pub name: String,
    /// Its intersection over union.
    pub iou: f64,
    /// Its pixel counts.
    #[serde(flatten)]
    pub confusion: Confusion,
}

impl ImageScore {
    /// The score that follows from these counts.
    pub fn new(name: String, confusion: Confusion) -> Self {
        Self { name, iou: confusion.iou(), confusion }
    }
}

/// The result on a set. Every figure but `mean_iou` is pooled over all pixels.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of images.
    pub images: usize,
    /// Intersection over union.
    pub iou: f64,
    /// The mean of the images' own IoU.
    pub mean_iou: f64,
    /// The Dice coefficient.
    pub dice: f64,
    /// The share of predicted foreground that is right.
    pub precision: f64,
    /// The share of true foreground that was found.
    pub recall: f64,
    /// The share of pixels that are right.
    pub pixel_accuracy: f64,
    /// Each image's result.
    pub per_image: Vec<ImageScore>,
}

impl Evaluation {
    /// The pooled figures, with their names.
    pub fn figures(&self) -> [(&'static str, f64); 6] {
        [
            ("pooled IoU", self.iou),
            ("mean IoU", self.mean_iou),
            ("Dice", self.dice),
            ("precision", self.precision),
            ("recall", self.recall),
            ("pixel accuracy", self.pixel_accuracy),
        ]
    }

    /// Pools the images' results.
    pub fn new(per_image: Vec<ImageScore>) -> Self {
        let pooled: Confusion = per_image.iter().map(|score| score.confusion).sum();
        Self {
            images: per_image.len(),
            iou: pooled.iou(),
            mean_iou: per_image.iter().map(|score| score.iou).sum::<f64>() / per_image.len() as f64,
            dice: pooled.dice(),
            precision: pooled.precision(),
            recall: pooled.recall(),
            pixel_accuracy: pooled.pixel_accuracy(),
            per_image,
        }
    }
}
