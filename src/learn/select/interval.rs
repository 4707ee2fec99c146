//! How far the IoU of a few images may be from that of all images like them.
//!
//! The pooled IoU is a ratio of two sums, whose variance follows from how much each image departs from it. It is taken
//! on the scale `asin √IoU`, where that variance hardly depends on the IoU itself, and no interval leaves 0 to 1.

use std::f64::consts::FRAC_PI_2;

use super::Errors;

/// The usual deviation between the images of a set, on that scale. One image shows no spread of its own, and two or
/// three can agree by chance, so this counts as `USUAL_WEIGHT` more images.
const USUAL_SPREAD: f64 = 0.22;
const USUAL_WEIGHT: f64 = 3.0;

/// About how much better a whole run does than a shorter one, on that scale.
const SHORTER_RUN_GAP: f64 = 0.1;
/// About how much worse a model of one image does on others than on unseen parts of its own. More images narrow this.
const OWN_IMAGE_GAP: f64 = 0.5;

/// What a model was tested on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Test {
    /// Unseen blocks of the training images.
    #[default]
    Blocks,
    /// Whole images, which only a shorter run has not seen.
    BorrowedImages,
    /// Whole images that are never trained on.
    Images,
}

/// The 95th percentile of Student's t, within 0.02 for three or more degrees of freedom (Abramowitz & Stegun, 26.7.5).
fn student_95(freedom: f64) -> f64 {
    1.645 + 1.524 / freedom + 1.420 / freedom.powi(2) + 0.983 / freedom.powi(3)
}

/// The 90% confidence interval of the IoU on new images, from the errors and the union of each image of a test.
pub fn interval(errors: &Errors, test: Test) -> [f64; 2] {
    let (images, union) = (&errors.0, |image: &[f64; 2]| image[1]);
    let (iou, total) = (1.0 - errors.pooled(), images.iter().map(union).sum::<f64>());
    if total == 0.0 {
        return [0.0, 1.0];
    }
    let angle = |iou: f64| iou.clamp(0.0, 1.0).sqrt().asin();
    let own_iou = |&[wrong, union]: &[f64; 2]| if union > 0.0 { 1.0 - wrong / union } else { 1.0 };
    let squared_share = |image: &[f64; 2]| (union(image) / total).powi(2);
    // Images count by their unions, so one large object among small ones is little more than one image.
    let count = images.iter().map(squared_share).sum::<f64>().recip();
    let departure = |image: &[f64; 2]| squared_share(image) * (angle(own_iou(image)) - angle(iou)).powi(2);
    let squares = count.powi(2) * images.iter().map(departure).sum::<f64>();
    let freedom = count - 1.0 + USUAL_WEIGHT;
    let variance = (squares + USUAL_WEIGHT * USUAL_SPREAD.powi(2)) / freedom;
    let reach = student_95(freedom) * (variance / count).sqrt();
    let steps = match test {
        Test::Blocks => [-reach - OWN_IMAGE_GAP / (images.len() as f64).sqrt(), reach],
        Test::BorrowedImages => [-reach, reach + SHORTER_RUN_GAP],
        Test::Images => [-reach, reach],
    };
    steps.map(|step| (angle(iou) + step).clamp(0.0, FRAC_PI_2).sin().powi(2))
}
