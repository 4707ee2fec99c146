//! A scored canvas with its truth: all that inference sees.

use super::{Cutter, Potts};
use crate::Result;
use crate::backend::{Backend, Canvas, Effort, NO_EDGE, Pairwise, Shape, Tally, Truth};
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

/// The contrasts of a canvas. Pixels outside its windows have no edges, nor have those that are void in `detach`.
pub fn contrasts_of<B: Backend>(backend: &B, canvas: &Canvas<'_, B>, detach: Option<&Truth<B>>) -> Result<B::Floats> {
    let mut contrasts = backend.filled(NO_EDGE, 2 * canvas.shape.pixels())?;
    backend.contrast(canvas, detach, &mut contrasts).map(|()| contrasts)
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

    /// The labelling that scores best, on the host, where the scores have some planes.
    pub(crate) fn best_labels(&self, backend: &B, planes: usize) -> Result<Vec<u8>> {
        let Self { shape, scores, contrasts, pairwise, .. } = self;
        if planes == 1 {
            let read = |labels: &_| backend.fetch_labels(labels);
            return backend.cut_and_read(&mut self.grid(backend)?, scores, Effort::Normal, read);
        }
        let (scores, contrasts) = backend
            .fetch(scores, planes * shape.pixels())?
            .zip(backend.fetch(contrasts, 2 * shape.pixels())?)
            .wait()?;
        let weights = &pairwise.weigh(contrasts);
        let potts = Potts { shape: *shape, scores: &scores, weights, heaviest: pairwise.strength() };
        Ok(potts.solve(&Cutter { backend, effort: Effort::Normal, side: None }, &[])?.labels)
    }

    /// Compares a labelling with the truth.
    pub fn tally(&self, backend: &B, labels: &B::Labels) -> Result<Tally> {
        backend.tally(self.shape, &self.scores, &self.contrasts, &self.truth, labels)
    }
}
