//! What weak labels leave open.

use crate::data::{Annotation, FOREGROUND, Mask, Rect, VOID};
use crate::learn::Loss;
use crate::loss::UNKNOWN;

/// Positive on the ellipse in the middle of each box that covers the share `fullness` of it.
pub fn centres(frame: Rect, boxes: &[Rect], fullness: f64) -> Vec<f32> {
    // The squared radius, where the box reaches from −1 to 1. Beyond 1 the box clips the ellipse.
    let covered = |square: f64| {
        let beyond = (square - 1.0).max(0.0).sqrt();
        beyond + square * (std::f64::consts::FRAC_PI_4 - beyond.atan())
    };
    let square =
        (1..200).map(|step| f64::from(step) / 100.0).find(|&square| covered(square) >= fullness).unwrap_or(2.0);
    let mut leans = vec![-1f32; frame.area()];
    for rect in boxes {
        // The middle pixels count as the very middle, so that the smallest box has some.
        let offset = |index: usize, len: usize| ((2 * index + 1).abs_diff(len) / 2 * 2) as f64 / len as f64;
        for (y, row) in rect.of_mut(&mut leans, frame.width).enumerate() {
            for (x, lean) in row.iter_mut().enumerate() {
                *lean =
                    lean.max((1.0 - (offset(x, rect.width).powi(2) + offset(y, rect.height).powi(2)) / square) as f32);
            }
        }
    }
    leans
}

/// The labels that a positive example must agree with.
#[derive(Clone)]
pub enum WeakLabel {
    /// The mask is the truth.
    None,
    /// A trimap, with its band marked [`UNKNOWN`].
    Band(Mask),
    Boxes(Vec<Rect>),
}

impl WeakLabel {
    /// What is open under a loss, and the first labels to train on. Both are brought to the size `frame`.
    pub fn new(known: Mask, annotation: Annotation, frame: Rect, loss: Option<Loss>, fullness: f64) -> (Self, Mask) {
        let Annotation::Boxes(boxes) = annotation else {
            let is_shrunk = annotation == Annotation::Trimap && frame != known.frame();
            let known = if is_shrunk { known.shrunk_with_strokes(frame) } else { known.resized(frame) };
            let band = (loss == Some(Loss::Lbc)).then(|| Self::Band(known.replacing(VOID, UNKNOWN)));
            return (band.unwrap_or(Self::None), known);
        };
        let boxes: Vec<Rect> = boxes.iter().map(|rect| rect.scaled(known.frame(), frame)).collect();
        if loss != Some(Loss::Fullness) || fullness == 1.0 {
            return (Self::None, Mask::of_boxes(frame, &boxes, FOREGROUND));
        }
        let labels = centres(frame, &boxes, fullness).into_iter().map(|lean| u8::from(lean > 0.0));
        (Self::Boxes(boxes), Mask::from_labels(frame.width, labels.collect()))
    }
}
