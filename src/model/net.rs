//! The unary term: a linear map or a small rectified net from features to one score.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

/// The widths of the hidden layers of a new net.
const HIDDEN: [usize; 2] = [32, 16];

/// The form of the unary term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum UnaryKind {
    /// A net with two hidden layers
    #[default]
    Mlp,
    /// A weighted sum of the features
    Linear,
}

/// One fully connected layer, and where its parameters are in the net's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The length of its input.
    pub inputs: usize,
    /// The length of its output.
    pub outputs: usize,
    start: usize,
}

impl Layer {
    /// Its weights, inputs × outputs, row by row.
    pub fn weights(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    /// Its biases, which follow the weights.
    pub fn biases(&self) -> Range<usize> {
        self.weights().end..self.weights().end + self.outputs
    }
}

/// Layers with a ReLU after all but the last, which has one output. Gradients have the order of `parameters`.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    layers: Vec<Layer>,
    parameters: Vec<f32>,
}

impl Net {
    /// A net of zeros. Every width but the last output is a multiple of 16.
    pub(super) fn zeros(inputs: usize, hidden: &[usize]) -> Self {
        let mut layers: Vec<Layer> = Vec::new();
        for &outputs in hidden.iter().chain(&[1]) {
            let (inputs, start) = layers.last().map_or((inputs, 0), |last| (last.outputs, last.biases().end));
            layers.push(Layer { inputs, outputs, start });
        }
        Self { parameters: vec![0.0; layers[hidden.len()].biases().end], layers }
    }

    /// A net with random weights that keep the variance of a signal through its layers.
    pub(crate) fn random(kind: UnaryKind, inputs: usize, rng: &mut impl Rng) -> Self {
        let mut net = Self::zeros(inputs, if kind == UnaryKind::Mlp { &HIDDEN } else { &[] });
        for layer in &net.layers {
            let reach = (if layer.outputs == 1 { 0.5 } else { 3.0 } / layer.inputs as f32).sqrt();
            net.parameters[layer.weights()].fill_with(|| rng.random_range(-reach..reach));
        }
        net
    }

    /// The layers, first to last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The length of a feature vector.
    pub fn inputs(&self) -> usize {
        self.layers[0].inputs
    }

    /// Every weight and bias, layer by layer.
    pub fn parameters(&self) -> &[f32] {
        &self.parameters
    }

    /// The same, to change them.
    pub fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.parameters
    }

    /// A layer's weights as inputs × outputs.
    pub fn weights(&self, layer: &Layer) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((layer.inputs, layer.outputs), &self.parameters[layer.weights()])
            .expect("the layer's own range")
    }

    /// Adds a constant to every score.
    pub(crate) fn shift(&mut self, bias: f32) {
        let last = self.parameters.len() - 1;
        self.parameters[last] += bias;
    }
}

/// Brings each feature to mean 0 and deviation 1, as measured on training pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardiser {
    pub(super) mean: Vec<f32>,
    pub(super) scale: Vec<f32>,
}

impl Standardiser {
    /// Fits to rows of features. A feature that does not vary gets scale 0, so that rounding noise is never amplified.
    pub(crate) fn fit(rows: ArrayView2<'_, f32>) -> Self {
        let rows = rows.mapv(f64::from);
        let mean = rows.sum_axis(Axis(0)) / rows.nrows() as f64;
        let scale =
            rows.std_axis(Axis(0), 0.0).mapv(|deviation| if deviation > 1e-4 { deviation.recip() as f32 } else { 0.0 });
        Self { mean: mean.iter().map(|&mean| mean as f32).collect(), scale: scale.to_vec() }
    }

    /// Hides all but the last few features from the net.
    pub(crate) fn mute(&mut self, spared: usize) {
        self.scale.iter_mut().rev().skip(spared).for_each(|scale| *scale = 0.0);
    }

    /// The net that gives on plain features what `net` gives on standardised ones.
    pub(crate) fn fold(&self, net: &Net) -> Net {
        let mut folded = net.clone();
        self.for_first_layer(net, &mut folded.parameters, |weight, bias, mean, scale| {
            *weight *= scale;
            *bias -= *weight * mean;
        });
        folded
    }

    /// Turns a gradient with respect to the folded net into one with respect to `net`.
    pub(crate) fn unfold(&self, net: &Net, gradient: &mut [f32]) {
        self.for_first_layer(net, gradient, |weight, bias, mean, scale| *weight = (*weight - *bias * mean) * scale);
    }

    fn for_first_layer(&self, net: &Net, values: &mut [f32], visit: impl Fn(&mut f32, &mut f32, f32, f32)) {
        let first = net.layers[0];
        let (weights, biases) = values[..first.biases().end].split_at_mut(first.weights().end);
        for ((row, &mean), &scale) in weights.chunks_exact_mut(first.outputs).zip(&self.mean).zip(&self.scale) {
            row.iter_mut().zip(&mut *biases).for_each(|(weight, bias)| visit(weight, bias, mean, scale));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    /// Folding is linear, so for any linear function of the folded net, the unfolded gradient gives the same value.
    #[test]
    fn unfolding_a_gradient_is_the_chain_rule_of_folding() {
        let rng = &mut rand::rngs::Xoshiro256PlusPlus::seed_from_u64(0);
        let net = Net::random(UnaryKind::Mlp, 16, rng);
        let mut draw = |len: usize| -> Vec<f32> { (0..len).map(|_| rng.random_range(-2.0..2.0)).collect() };
        let (standardiser, mut gradient) =
            (Standardiser { mean: draw(16), scale: draw(16) }, draw(net.parameters.len()));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let expected = dot(&gradient, &standardiser.fold(&net).parameters);
        standardiser.unfold(&net, &mut gradient);
        assert!((dot(&gradient, &net.parameters) - expected).abs() < 1e-3);
    }
}
