//! What training minimises: each objective turns scores into a value and its slope in them, and knows no model.

use super::Margin;
use crate::backend::{Backend, Comparison, EDGE_TERMS, Effort, Pairwise, Params, Shape, Truth};
use crate::infer::Field;
use crate::{Pending, Result};

/// An objective at some scores.
pub struct Evaluation<'a, B: Backend> {
    /// `∂loss/∂scores`, for [`Unary::backward`](crate::unary::Unary::backward).
    pub slopes: B::Floats,
    /// The loss. A step has no need to wait for it.
    pub value: Pending<'a, f64>,
}

/// A loss of the scores of some pixels whose truth it holds. Its value may be waited for during `'a`.
pub trait Objective<'a, B: Backend> {
    /// Queues the work on one batch of scores.
    fn evaluate(self, backend: &'a B, scores: B::Floats) -> Result<Evaluation<'a, B>>;
}

/// The negative log likelihood of a label, given the log odds of foreground.
pub fn log_loss(odds: f32, label: u8) -> f64 {
    let against = if label == 1 { -odds } else { odds };
    f64::from(against.max(0.0) + (-against.abs()).exp().ln_1p())
}

/// The negative log likelihood of some labels, summed.
pub struct LogLoss<'a, B: Backend> {
    /// The labels, 0 or 1.
    pub labels: &'a B::Labels,
    /// Those of them that the scores are for.
    pub rows: std::ops::Range<usize>,
    /// Added to every score to give its log odds.
    pub offset: f32,
}

impl<'a, B: Backend> Objective<'a, B> for LogLoss<'a, B> {
    fn evaluate(self, backend: &'a B, scores: B::Floats) -> Result<Evaluation<'a, B>> {
        let Self { labels, rows, offset } = self;
        let slopes = backend.log_loss_slopes(&scores, labels, rows.start, offset)?;
        // Steps seldom want it, so nothing is done for it until then.
        let value = Pending::new(move || {
            let (scores, labels) = (backend.download(&scores, rows.len())?, backend.download_labels(labels)?);
            Ok(scores.iter().zip(&labels[rows]).map(|(score, &label)| log_loss(score + offset, label)).sum())
        });
        Ok(Evaluation { slopes, value })
    }
}

/// The structured hinge of a canvas under a [`Margin`]: `f(x, y) + Δ(y) − f(x, y*)` for a rival `y`.
///
/// Where the margin can [augment](Margin::augment) the scores, the rival is one rough cut of them, and nothing is read
/// back. Otherwise it is the margin's own search.
pub struct StructuredHinge<'h, B: Backend> {
    /// The loss `Δ`.
    pub margin: &'h dyn Margin<B>,
    /// The size of the canvas.
    pub shape: Shape,
    /// The contrasts of its edges.
    pub contrasts: B::Floats,
    /// Its true labels.
    pub truth: Truth<B>,
    /// The [`EDGE_TERMS`] pairwise weights. The hinge's slope in them is added to their gradient.
    pub pairwise: &'h mut Params<B>,
}

pub(crate) fn as_pairwise(weights: &[f32]) -> Pairwise {
    Pairwise::projected(std::array::from_fn(|term| weights[term]))
}

impl<'a, B: Backend> Objective<'a, B> for StructuredHinge<'_, B> {
    fn evaluate(self, backend: &'a B, scores: B::Floats) -> Result<Evaluation<'a, B>> {
        let Self { margin, shape, contrasts, truth, pairwise } = self;
        let weights = backend.fetch(&pairwise.values, EDGE_TERMS)?;
        let Some(augmented) = margin.augment(backend, &scores, &truth)? else {
            let field = Field { shape, scores, contrasts, pairwise: as_pairwise(&weights.wait()?), truth };
            let rival = margin.most_violating(backend, &field)?;
            let slope = backend.upload(&rival.tally.edges.map(|sum| -sum as f32))?;
            pairwise.gradient = backend.add(&pairwise.gradient, &slope)?;
            let slopes = backend.error_slopes(&field.truth, &rival.labels)?;
            return Ok(Evaluation { slopes, value: Pending::ready(rival.hinge) });
        };
        let mut grid = backend.learned_grid(shape, &contrasts, &pairwise.values)?;
        let labels = backend.start_cut(&mut grid, &augmented.scores, Effort::Rough)?;
        let comparison = Comparison { shape, scores: &scores, contrasts: &contrasts, truth: &truth, labels: &labels };
        let (tally, loss) = (backend.fetch_tally(comparison, Some(&mut pairwise.gradient))?, augmented.loss);
        let value = tally
            .zip(weights)
            .map(move |(tally, weights)| tally.preference(as_pairwise(&weights)) + loss(tally.errors()));
        Ok(Evaluation { slopes: backend.error_slopes(&truth, &labels)?, value })
    }
}
