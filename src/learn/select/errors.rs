//! The one rule by which held-out data chooses between two models.
//!
//! Every choice has a default, which is believed to be a little better. A rival's gain on a few images may be chance, so
//! it must exceed a margin in proportion to its variance. That follows from how the gain differs from image to image.

use serde::{Deserialize, Serialize};

use crate::data::Confusion;

/// How much one image's gain usually differs from the mean gain, as a share of the error. A single image shows no spread
/// of its own, and two or three can agree by chance, so this is added to the spread that is seen.
const USUAL_GAIN_SPREAD: f64 = 0.3;

/// A model's errors on each held-out image, with the size that they are a share of: for `1 − IoU`, the wrong pixels and
/// the union. Where only blocks of images are held out, each block counts as an image.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errors(pub Vec<[f64; 2]>);

impl Errors {
    /// `1 − IoU` from the counts of each class on each image. Classes that the truth lacks are left out.
    pub fn of_iou(images: &[Vec<Confusion>]) -> Self {
        let classes = images.first().map_or(0, Vec::len);
        let is_true =
            |&class: &usize| images.iter().any(|all| all[class].true_positives + all[class].false_negatives > 0);
        let of_class = |class: usize| {
            Self(images.iter().map(|all| [all[class].errors(), all[class].union()].map(|count| count as f64)).collect())
        };
        let present: Vec<Self> = (0..classes).filter(is_true).map(of_class).collect();
        if present.is_empty() { Self::mean((0..classes).map(of_class).collect()) } else { Self::mean(present) }
    }

    /// The mean of the errors of some classes. Each image pulls it by the mean of how far it pulls theirs.
    pub fn mean(mut classes: Vec<Self>) -> Self {
        if classes.len() <= 1 {
            return classes.pop().unwrap_or(Self(Vec::new()));
        }
        let mean_of = |figure: fn(&Self) -> f64| classes.iter().map(figure).sum::<f64>() / classes.len() as f64;
        let (error, size) = (mean_of(Self::pooled), mean_of(Self::total_size));
        let mut images = vec![[0.0; 2]; classes[0].0.len()];
        for class in &classes {
            let (weight, total) = (size / classes.len() as f64, class.total_size());
            for ((image, own), departure) in images.iter_mut().zip(&class.0).zip(class.departures()) {
                image[0] += weight * (departure + error * own[1] / total);
                image[1] += weight * own[1] / total;
            }
        }
        Self(images)
    }

    fn total_size(&self) -> f64 {
        self.0.iter().map(|[_, size]| size).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// The error of all images together.
    pub fn pooled(&self) -> f64 {
        self.0.iter().map(|[errors, _]| errors).sum::<f64>() / self.total_size()
    }

    /// The same errors as the evidence of a single image.
    pub fn as_one_image(&self) -> Self {
        Self(vec![[self.pooled() * self.total_size(), self.total_size()]])
    }

    /// How far each image pulls the pooled error from what the others have.
    fn departures(&self) -> impl Iterator<Item = f64> {
        let (pooled, total) = (self.pooled(), self.total_size());
        self.0.iter().map(move |[errors, size]| (errors - pooled * size) / total)
    }

    /// Whether this model should replace the default, which has been judged on the same images.
    pub fn clearly_beats(&self, default: &Self) -> bool {
        let seen: f64 = self.departures().zip(default.departures()).map(|(own, other)| (own - other).powi(2)).sum();
        let error = default.pooled();
        let usual = USUAL_GAIN_SPREAD * error;
        let variance = seen + (usual / self.0.len() as f64).powi(2);
        // On one image, the margin is the usual spread. A gain of less than one pixel is none.
        error - self.pooled() > (variance / usual).max(default.total_size().recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_of_several_classes_is_the_mean_of_theirs() {
        let (common, rare) = (Errors(vec![[100.0, 900.0], [0.0, 100.0]]), Errors(vec![[0.0, 0.0], [5.0, 10.0]]));
        assert!((Errors::mean(vec![common, rare]).pooled() - 0.3).abs() < 1e-12);
    }

    #[test]
    fn a_gain_must_be_large_on_few_images_and_steady_on_many() {
        let beats = |errors: &[f64]| {
            let of = |errors: &[f64]| Errors(errors.iter().map(|&errors| [errors, 100.0]).collect());
            of(errors).clearly_beats(&of(&vec![40.0; errors.len()]))
        };
        assert!(!beats(&[36.0]) && beats(&[10.0]));
        assert!(beats(&[36.0; 20]) && !beats(&[6.0, 66.0].repeat(2)) && !beats(&[40.0; 20]));
    }
}
