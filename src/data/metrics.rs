//! How well predictions match the truth.

use serde::Serialize;

use super::{BACKGROUND, Classes, ConfusionMatrix, Mask, VOID};
use crate::Result;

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
    /// Counts over two masks of one size and one foreground. [`ConfusionMatrix`] takes several classes.
    pub fn between(predicted: &Mask, truth: &Mask) -> Result<Self> {
        let (found, classes) = (predicted.replacing(VOID, BACKGROUND), &Classes::default());
        Ok(ConfusionMatrix::between(&found, truth, classes)?.per_class(classes)[0])
    }

    pub(crate) fn errors(&self) -> u64 {
        self.false_positives + self.false_negatives
    }

    pub(crate) fn union(&self) -> u64 {
        self.true_positives + self.errors()
    }

    /// Intersection over union.
    pub fn iou(&self) -> f64 {
        ratio(self.true_positives, self.union())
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

    /// The score of all classes of an image together.
    pub fn of_classes(name: String, matrix: &ConfusionMatrix, classes: &Classes) -> Self {
        Self::new(name, matrix.per_class(classes).into_iter().sum())
    }
}

/// The result on one class, pooled over all pixels of a set.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassScore {
    /// Its name.
    pub class: String,
    /// Its value in predicted masks.
    pub value: u8,
    /// Intersection over union.
    pub iou: f64,
    /// The Dice coefficient.
    pub dice: f64,
    /// The share of its predicted pixels that is right.
    pub precision: f64,
    /// The share of its true pixels that was found.
    pub recall: f64,
    /// Its pixel counts.
    #[serde(flatten)]
    pub confusion: Confusion,
}

impl ClassScore {
    /// The titles of [`ClassScore::figures`].
    pub const TITLES: [&str; 4] = ["IoU", "Dice", "precision", "recall"];

    /// Its figures as text, with dashes if the class is neither true nor predicted anywhere.
    pub fn figures(&self) -> [String; 4] {
        let shown = |figure: f64| if self.confusion.union() > 0 { format!("{figure:.4}") } else { "-".into() };
        [self.iou, self.dice, self.precision, self.recall].map(shown)
    }
}

/// The result on a set, class by class.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassEvaluation {
    /// See [`ConfusionMatrix::mean_iou`].
    pub mean_class_iou: f64,
    /// Each class but the background.
    pub per_class: Vec<ClassScore>,
    /// Which class was taken for which. The background comes first, if there is one.
    pub confusion_matrix: ConfusionMatrix,
    /// The classes.
    #[serde(skip)]
    pub classes: Classes,
}

/// The result on a set. Every figure but `mean_iou` is pooled over all pixels, and over all classes.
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
    /// Each class's result, where the classes have names.
    #[serde(flatten)]
    pub by_class: Option<ClassEvaluation>,
}

impl Evaluation {
    /// The pooled figures, with their names.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let pooled = [
            ("pooled IoU", self.iou),
            ("mean IoU", self.mean_iou),
            ("Dice", self.dice),
            ("precision", self.precision),
            ("recall", self.recall),
            ("pixel accuracy", self.pixel_accuracy),
        ];
        self.by_class.iter().map(|own| ("mean class IoU", own.mean_class_iou)).chain(pooled).collect()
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
            by_class: None,
        }
    }

    /// The same with the result of each class, from the matrix of all those images.
    pub fn with_classes(self, matrix: ConfusionMatrix, classes: &Classes) -> Self {
        if !classes.is_named() {
            return self;
        }
        let score = |(label, confusion): (u8, Confusion)| ClassScore {
            class: classes.named()[usize::from(label)].name.clone(),
            value: classes.named()[usize::from(label)].value,
            iou: confusion.iou(),
            dice: confusion.dice(),
            precision: confusion.precision(),
            recall: confusion.recall(),
            confusion,
        };
        let [wrong, all] = matrix.errors();
        let by_class = ClassEvaluation {
            mean_class_iou: matrix.mean_iou(classes),
            per_class: classes.scored().zip(matrix.per_class(classes)).map(score).collect(),
            confusion_matrix: matrix,
            classes: classes.clone(),
        };
        Self { pixel_accuracy: ratio(all - wrong, all), by_class: Some(by_class), ..self }
    }
}
