//! A small net, or a linear map, on the fixed features of each pixel.

use super::{FeatureBank, Net, Standardiser, Unary};
use crate::Result;
use crate::backend::{AdamState, Backend, Canvas, Features, Layer, Params, Perceptron, Rows};
use crate::data::{Rect, View};

/// A model's net on a backend. It scores each pixel alone, so it can also learn from a table of sampled pixels.
pub struct Mlp<B: Backend> {
    bank: FeatureBank,
    layers: Vec<Layer>,
    scaling: B::Floats,
    params: Params<B>,
}

impl<B: Backend> Mlp<B> {
    /// Puts a net on a backend. Its weights are those of `state`.
    pub(crate) fn new(
        backend: &B,
        bank: &FeatureBank,
        standardiser: &Standardiser,
        net: &Net,
        state: &AdamState,
    ) -> Result<Self> {
        Ok(Self {
            bank: bank.clone(),
            layers: net.layers().to_vec(),
            scaling: backend.upload(&standardiser.scaling())?,
            params: Params::new(backend, state)?,
        })
    }

    fn perceptron(&self) -> Perceptron<'_, B> {
        Perceptron { layers: &self.layers, weights: &self.params.values, scaling: &self.scaling }
    }

    /// The net, and the gradient that a backward pass adds to.
    fn learning(&mut self) -> (Perceptron<'_, B>, &mut B::Floats) {
        let Params { values: weights, gradient, .. } = &mut self.params;
        (Perceptron { layers: &self.layers, weights, scaling: &self.scaling }, gradient)
    }

    /// [`Unary::forward`] on rows of a table.
    pub fn forward_rows(&self, backend: &B, rows: &Rows<'_, B>) -> Result<(B::Floats, B::Hidden)> {
        backend.forward_rows(self.perceptron(), rows)
    }

    /// The scores of rows under the running average of the weights.
    pub(crate) fn averaged_scores(&self, backend: &B, rows: &Rows<'_, B>) -> Result<B::Floats> {
        Ok(backend.forward_rows(Perceptron { weights: &self.params.average, ..self.perceptron() }, rows)?.0)
    }

    /// [`Unary::backward`] on rows of a table.
    pub fn backward_rows(
        &mut self,
        backend: &B,
        rows: &Rows<'_, B>,
        hidden: B::Hidden,
        slopes: &B::Floats,
    ) -> Result<()> {
        let (net, gradient) = self.learning();
        backend.backward_rows(net, rows, hidden, slopes, gradient)
    }
}

impl<B: Backend> Unary<B> for Mlp<B> {
    /// Few pixels have a slope, so scoring those again is quicker than keeping the hidden layers of all.
    type Trace = ();

    fn planes(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs
    }

    fn features(&self, view: &View, tile: Rect) -> Result<Features<B>> {
        self.bank.features(view, tile)
    }

    fn forward(&self, backend: &B, canvas: &Canvas<'_, B>) -> Result<(B::Floats, ())> {
        Ok((backend.forward_canvas(self.perceptron(), canvas)?, ()))
    }

    fn backward(&mut self, backend: &B, canvas: &Canvas<'_, B>, (): (), slopes: &B::Floats) -> Result<()> {
        let (net, gradient) = self.learning();
        backend.backward_canvas(net, canvas, slopes, gradient)
    }

    fn params(&mut self) -> &mut Params<B> {
        &mut self.params
    }
}
