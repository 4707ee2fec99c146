//! What weak labels leave open.

use super::Loss;
use super::guess::centres;
use crate::data::{Annotation, FOREGROUND, Mask, Rect, VOID};
use crate::infer::UNKNOWN;

/// The labels that a positive example must agree with.
#[derive(Clone)]
pub enum Latent {
    /// The mask is the truth.
    None,
    /// A trimap, with its band marked [`UNKNOWN`].
    Band(Mask),
    Boxes(Vec<Rect>),
}

impl Latent {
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
