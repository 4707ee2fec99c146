//! A scored canvas with its truth: all that inference sees.

use super::contrasts_of;
use crate::Result;
use crate::backend::{Backend, Canvas, Effort, Pairwise, Shape, Tally, Truth};
use crate::data::{Mask, Rect, VOID};

/// Stacks windows of masks into a canvas, padded with void. Returns its shape, its labels and each window's top row.
pub fn stack(windows: &[(&Mask, Rect)]) -> (Shape, Vec<u8>, Vec<usize>) {
    let width = windows.iter().map(|(_, rect)| rect.width).max().unwrap_or(0);
    let height = windows.iter().map(|(_, rect)| rect.height).sum();
    let (mut labels, mut tops) = (Vec::with_capacity(width * height), Vec::new());
    for (mask, rect) in windows {
        tops.push(labels.len() / width);
        for row in mask.window(*rect) {
            labels.extend_from_slice(row);
            labels.resize(labels.len() + width - row.len(), VOID);
        }
    }
    (Shape { width, height }, labels, tops)
}

/// The potentials of a canvas, and its true labels.
pub struct Field<B: Backend> {
    /// The size of the canvas.
    pub shape: Shape,
    /// The unary score of each pixel.
    pub scores: B::Floats,
    /// The contrast of each edge.
    pub contrasts: B::Floats,
    /// The weights of the edge terms.
    pub pairwise: Pairwise,
    /// The true labels.
    pub truth: Truth<B>,
}

impl<B: Backend> Field<B> {
    /// Joins a canvas's scores to its edges. Void pixels are cut loose, so that they sway nothing.
    pub fn new(
        backend: &B,
        canvas: &Canvas<'_, B>,
        scores: B::Floats,
        pairwise: Pairwise,
        truth: &[u8],
    ) -> Result<Self> {
        let truth = Truth::new(backend, truth)?;
        Ok(Self {
            shape: canvas.shape,
            scores,
            contrasts: contrasts_of(backend, canvas, Some(&truth))?,
            pairwise,
            truth,
        })
    }

    /// The edges, ready to be cut.
    pub fn grid(&self, backend: &B) -> Result<B::Grid> {
        backend.grid(self.shape, &self.contrasts, self.pairwise)
    }

    /// The labelling that scores best, on the host.
    pub(crate) fn best_labels(&self, backend: &B) -> Result<Vec<u8>> {
        backend
            .cut_and_read(&mut self.grid(backend)?, &self.scores, Effort::Normal, |labels| backend.fetch_labels(labels))
    }

    /// Compares a labelling with the truth.
    pub fn tally(&self, backend: &B, labels: &B::Labels) -> Result<Tally> {
        backend.tally(self.shape, &self.scores, &self.contrasts, &self.truth, labels)
    }
}

/// A rival labelling and its term of the structured hinge.
pub struct Violation<B: Backend> {
    /// The labelling.
    pub labels: B::Labels,
    /// How it differs from the truth.
    pub tally: Tally,
    /// `f(x, y) + Δ(y) − f(x, y*)`.
    pub hinge: f64,
}

/// Scores that hold a loss's messages, so that their best labelling is a good rival.
pub struct Augmented<B: Backend> {
    /// The unary scores plus the messages.
    pub scores: B::Floats,
    /// The loss of a labelling with so many false negatives and false positives.
    pub loss: Box<dyn Fn([f64; 2]) -> f64 + Send>,
}

/// A loss `Δ`, as the margin by which the truth should outscore each other labelling.
pub trait Margin<B: Backend> {
    /// Loss-augmented inference: searches for the labelling that maximises `f + Δ`.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>>;

    /// The scores under which one cut stands in for that search in a step of training, which then reads nothing back
    /// from the backend. Only a loss that depends on nothing but the two counts of errors can have them.
    fn augment(&self, _backend: &B, _scores: &B::Floats, _truth: &Truth<B>) -> Result<Option<Augmented<B>>> {
        Ok(None)
    }
}
