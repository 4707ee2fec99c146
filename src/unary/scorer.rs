//! The interface between a model and the losses that train it.

use crate::Result;
use crate::backend::{Backend, Canvas, Features, Params};
use crate::data::{Rect, View};

/// The unary term of a model, on a backend. It knows no loss: it makes scores, and learns from the slope of a loss in them.
pub trait Unary<B: Backend> {
    /// What a forward pass leaves for the backward pass.
    type Trace;

    /// The number of scores of a pixel.
    fn planes(&self) -> usize;
    /// What it reads to score a tile. That includes a halo, so that the tile scores as it does in the whole view.
    fn features(&self, view: &View, tile: Rect) -> Result<Features<B>>;
    /// The scores of a canvas, one plane after another.
    fn forward(&self, backend: &B, canvas: &Canvas<'_, B>) -> Result<(B::Floats, Self::Trace)>;
    /// Adds to the gradient of its weights, given `∂loss/∂scores` for that forward pass.
    fn backward(&mut self, backend: &B, canvas: &Canvas<'_, B>, trace: Self::Trace, slopes: &B::Floats) -> Result<()>;
    /// Its weights, with their gradient and the optimiser's state.
    fn params(&mut self) -> &mut Params<B>;
}
