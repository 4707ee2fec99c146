//! The objectives of several classes.

use std::ops::Range;
use std::sync::Arc;

use super::{Evaluation, Margin, Objective, StructuredHinge};
use crate::backend::{Backend, ClassScores, EDGE_TERMS, Params, Shape, Truth};
use crate::{Pending, Result};

/// The negative log likelihood of a label under the softmax of some scores.
pub(crate) fn softmax_loss(scores: impl Iterator<Item = f32> + Clone, label: u8) -> f64 {
    let largest = scores.clone().fold(f32::MIN, f32::max);
    let own = scores.clone().nth(label.into()).expect("a score for each label");
    f64::from(scores.map(|score| (score - largest).exp()).sum::<f32>().ln() + largest - own)
}

/// [`LogLoss`](super::LogLoss) for a plane of scores for each label.
pub struct SoftmaxLoss<'a, B: Backend> {
    /// The labels.
    pub labels: &'a B::Labels,
    /// Those of them that the scores are for.
    pub rows: Range<usize>,
    /// The number of planes.
    pub planes: usize,
    /// What is added to the scores of each.
    pub offsets: &'a B::Floats,
}

impl<'a, B: Backend> Objective<'a, B> for SoftmaxLoss<'a, B> {
    fn evaluate(self, backend: &'a B, scores: B::Floats) -> Result<Evaluation<'a, B>> {
        let Self { labels, rows, planes, offsets } = self;
        let slopes = backend.softmax_slopes(&scores, labels, rows.start, offsets)?;
        let value = Pending::new(move || {
            let (scores, offsets) =
                (backend.download(&scores, planes * rows.len())?, backend.download(offsets, planes)?);
            let of_row = |(row, &label): (usize, &u8)| {
                softmax_loss(
                    scores[row..].iter().step_by(rows.len()).zip(&offsets).map(|(score, offset)| score + offset),
                    label,
                )
            };
            Ok(backend.download_labels(labels)?[rows.clone()].iter().enumerate().map(of_row).sum())
        });
        Ok(Evaluation { slopes, value })
    }
}

/// One class of a canvas, set against all others.
pub struct ClassTerm<B: Backend> {
    /// Its label.
    pub class: u8,
    /// The true labels, with that class as the foreground.
    pub truth: Vec<u8>,
    /// Its loss.
    pub margin: Arc<dyn Margin<B> + Send + Sync>,
    /// What its hinge is multiplied by.
    pub weight: f32,
}

/// A weighted sum of binary hinges, one for each of some classes. Each takes as its scores by how much its class leads
/// the best of the others, so a class that has no term of its own still loses wherever it wrongly leads.
pub struct ClassHinges<'h, B: Backend> {
    /// The classes.
    pub terms: &'h [ClassTerm<B>],
    /// The number of planes of the scores.
    pub planes: usize,
    /// The size of the canvas.
    pub shape: Shape,
    /// The contrasts of its edges.
    pub contrasts: B::Floats,
    /// The pairwise weights, which all classes share. The slope in them is added to their gradient.
    pub pairwise: &'h mut Params<B>,
}

impl<'a, B: Backend> Objective<'a, B> for ClassHinges<'_, B> {
    fn evaluate(self, backend: &'a B, scores: B::Floats) -> Result<Evaluation<'a, B>> {
        let Self { terms, planes, shape, contrasts, pairwise } = self;
        let (mut slopes, mut values) = (backend.zeros(planes * shape.pixels())?, Vec::new());
        for ClassTerm { class, truth, margin, weight } in terms {
            let of_class = || ClassScores { scores: &scores, planes, class: *class };
            // The class's slope in the pairwise weights is gathered apart, so that it can be weighted.
            let others = std::mem::replace(&mut pairwise.gradient, backend.zeros(EDGE_TERMS)?);
            let (truth, contrasts) = (Truth::new(backend, truth)?, backend.rescale(&contrasts, 0.0, 1.0)?);
            let hinge = StructuredHinge { margin: &**margin, shape, contrasts, truth, pairwise };
            let hinge = hinge.evaluate(backend, backend.class_margins(of_class())?)?;
            pairwise.gradient = backend.add(&others, &backend.rescale(&pairwise.gradient, 0.0, *weight)?)?;
            backend.add_margin_slopes(of_class(), &hinge.slopes, *weight, &mut slopes)?;
            let weight = f64::from(*weight);
            values.push(hinge.value.map(move |value| weight * value));
        }
        Ok(Evaluation { slopes, value: Pending::new(|| values.into_iter().map(Pending::wait).sum()) })
    }
}
