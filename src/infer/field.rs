//! A scored canvas with its truth: all that inference sees.

use crate::Result;
use crate::backend::{Backend, Shape, Tally, Truth, Window};
use crate::data::{Mask, Rect, VOID};
use crate::model::{Net, Pairwise};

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
    /// Scores the windows that make up a canvas. Void pixels are cut loose, so that they sway nothing.
    pub fn new(
        backend: &B,
        net: &Net,
        pairwise: Pairwise,
        windows: &[Window<'_, B>],
        shape: Shape,
        truth: &[u8],
    ) -> Result<Self> {
        let truth = Truth::new(backend, truth)?;
        let (mut scores, mut contrasts) = (backend.zeros(shape.pixels())?, backend.zeros(2 * shape.pixels())?);
        for &window in windows {
            backend.score_window(net, window, shape.width, &mut scores)?;
            backend.contrast(window, shape.width, Some(&truth), &mut contrasts)?;
        }
        Ok(Self { shape, scores, contrasts, pairwise, truth })
    }

    /// The edges, ready to be cut.
    pub fn grid(&self, backend: &B) -> Result<B::Grid> {
        backend.grid(self.shape, &self.contrasts, self.pairwise)
    }

    /// The labelling that scores best, on the host.
    pub(crate) fn best_labels(&self, backend: &B) -> Result<Vec<u8>> {
        backend.download_labels(&backend.cut(&mut self.grid(backend)?, &self.scores)?.labels)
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

/// A loss `Δ`, as the margin by which the truth should outscore each other labelling.
pub trait Margin<B: Backend> {
    /// Loss-augmented inference: searches for the labelling that maximises `f + Δ`.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>>;
}
