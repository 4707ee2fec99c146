//! What weak labels leave open.

use std::collections::BTreeSet;

use crate::data::{Annotation, BACKGROUND, Mask, Rect, VOID, boxes_of};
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
    /// Each box, with the label of its class.
    Boxes(Vec<(Rect, u8)>),
}

impl WeakLabel {
    /// What is open under a loss, and the first labels to train on. Both are brought to the size `frame`.
    pub fn new(known: Mask, annotation: Annotation, frame: Rect, loss: Option<Loss>, fullness: f64) -> (Self, Mask) {
        let Some(boxes) = annotation.boxes() else {
            let is_shrunk = annotation == Annotation::Trimap && frame != known.frame();
            let known = if is_shrunk { known.shrunk_with_strokes(frame) } else { known.resized(frame) };
            let band = (loss == Some(Loss::Lbc)).then(|| Self::Band(known.replacing(VOID, UNKNOWN)));
            return (band.unwrap_or(Self::None), known);
        };
        let boxes: Vec<_> = boxes.into_iter().map(|(rect, label)| (rect.scaled(known.frame(), frame), label)).collect();
        if loss != Some(Loss::Fullness) || fullness == 1.0 {
            return (Self::None, Mask::of_labelled_boxes(frame, boxes));
        }
        let mut claims = Claims::new(frame);
        for (class, boxes) in by_class(&boxes) {
            let leans = centres(frame, &boxes, fullness);
            claims.add(class, leans.iter().map(|&lean| (lean > 0.0).then_some(lean)));
        }
        (Self::Boxes(boxes), claims.into_mask())
    }
}

/// Each class that has boxes, with them.
pub fn by_class(boxes: &[(Rect, u8)]) -> impl Iterator<Item = (u8, Vec<Rect>)> {
    let classes: BTreeSet<u8> = boxes.iter().map(|&(_, label)| label).collect();
    classes.into_iter().map(|class| (class, boxes_of(boxes, class)))
}

/// A mask that several classes fill in. Where they overlap, the strongest claim wins.
pub struct Claims {
    width: usize,
    /// The label of each pixel, and the strength of its claim.
    pixels: Vec<(u8, f32)>,
}

impl Claims {
    pub fn new(frame: Rect) -> Self {
        Self { width: frame.width, pixels: vec![(BACKGROUND, f32::NEG_INFINITY); frame.area()] }
    }

    /// Takes a class's claim to each pixel, where it has one.
    pub fn add(&mut self, class: u8, strengths: impl Iterator<Item = Option<f32>>) {
        for (pixel, strength) in self.pixels.iter_mut().zip(strengths) {
            *pixel = strength.filter(|&own| own > pixel.1).map_or(*pixel, |own| (class, own));
        }
    }

    pub fn into_mask(self) -> Mask {
        Mask::from_labels(self.width, self.pixels.into_iter().map(|(label, _)| label).collect())
    }
}
