//! A model's answer for an image, at the model's scale and at the image's own.

use ndarray::{Array2, Array3};

use crate::data::{Classes, Image, Mask, Rect, VOID};

/// The score that is reported where an image has no data: surely of no class, and still a number.
const GAP_SCORE: f32 = -100.0;

/// A model's answer for one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// The labelling that the model scores highest. [`Model::classes`](crate::Model::classes) says what its labels
    /// stand for. Pixels without data are background, or void if the model has no background.
    pub mask: Mask,
    /// Each pixel's unary score before smoothing, as height × width. Positive favours foreground. Empty for a model of
    /// several classes.
    pub scores: Array2<f32>,
    /// For a model of several classes: those scores, as labels × height × width. The highest is favoured.
    pub class_scores: Array3<f32>,
    /// No labelling scores more than this above `mask`. For one class it is 0 on the CPU, whose cut is exact.
    pub energy_gap: f64,
}

/// A model's answer at its own scale.
pub(crate) struct Segmented {
    pub mask: Mask,
    /// One plane after another, or nothing if they are not wanted.
    pub scores: Vec<f32>,
    pub gap: f64,
}

impl Segmented {
    /// The answer at the size of the image.
    pub fn into_prediction(self, image: &Image, classes: &Classes) -> Prediction {
        let (frame, full, Self { mask, mut scores, gap }) = (self.mask.frame(), image.frame(), self);
        if frame != full {
            let enlarged =
                |plane: &[f32]| Image::from_values(frame.width, 1, plane.to_vec()).resized(full).into_values();
            scores = scores.chunks(frame.area()).flat_map(enlarged).collect();
        }
        let gaps = image.gaps().map_or(&[][..], Mask::labels).iter().cycle();
        scores.iter_mut().zip(gaps).filter(|(_, gap)| **gap == VOID).for_each(|(score, _)| *score = GAP_SCORE);
        let mut prediction = Prediction {
            mask: mask.enlarged(full).with_gaps_as(classes.gap_label(), image.gaps()),
            scores: Array2::default((0, 0)),
            class_scores: Array3::default((0, 0, 0)),
            energy_gap: gap,
        };
        let Rect { width, height, .. } = full;
        match scores.len() / full.area() {
            0 => {}
            1 => prediction.scores = Array2::from_shape_vec((height, width), scores).expect("a whole plane"),
            planes => {
                prediction.class_scores = Array3::from_shape_vec((planes, height, width), scores).expect("whole planes")
            }
        }
        prediction
    }
}
