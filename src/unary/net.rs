//! The unary term: a linear map or a small rectified net from features to a score for each plane.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::backend::Layer;

/// The widths of the hidden layers of a new net.
const HIDDEN: [usize; 2] = [32, 16];
/// The same for several classes, whose scores all come from the last of them.
const HIDDEN_FOR_CLASSES: [usize; 2] = [32, 32];

/// The form of the unary term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UnaryKind {
    /// A net with two hidden layers
    #[default]
    Mlp,
    /// A weighted sum of the features
    Linear,
}

/// Layers with a ReLU after all but the last. Gradients have the order of `parameters`.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    layers: Vec<Layer>,
    parameters: Vec<f32>,
}

impl Net {
    /// A net of zeros. Every width but the last output is a multiple of 16.
    pub(crate) fn zeros(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let layers = Layer::chain(inputs, hidden, outputs);
        Self { parameters: vec![0.0; layers[hidden.len()].biases().end], layers }
    }

    /// A net with random weights that keep the variance of a signal through its layers.
    pub(crate) fn random(kind: UnaryKind, inputs: usize, outputs: usize, rng: &mut impl Rng) -> Self {
        let hidden: &[usize] = match kind {
            UnaryKind::Linear => &[],
            UnaryKind::Mlp if outputs == 1 => &HIDDEN,
            UnaryKind::Mlp => &HIDDEN_FOR_CLASSES,
        };
        let mut net = Self::zeros(inputs, hidden, outputs);
        for (index, layer) in net.layers.iter().enumerate() {
            let reach = (if index == hidden.len() { 0.5 } else { 3.0 } / layer.inputs as f32).sqrt();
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

    /// The constant in the scores of each plane.
    pub(crate) fn output_biases(&mut self) -> &mut [f32] {
        &mut self.parameters[self.layers[self.layers.len() - 1].biases()]
    }

    /// Adds to each of those.
    pub(crate) fn shift(&mut self, biases: &[f32]) {
        self.output_biases().iter_mut().zip(biases).for_each(|(own, bias)| *own += bias);
    }
}

/// Brings each feature to mean 0 and deviation 1, as measured on training pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardiser {
    pub(crate) mean: Vec<f32>,
    pub(crate) scale: Vec<f32>,
}

impl Standardiser {
    /// Fits to rows of features. A feature that does not vary gets scale 0, so that rounding noise is never amplified.
    pub(crate) fn fit(table: &[f32], dimensions: usize) -> Self {
        // Sums about the first row, so that a large mean costs no precision.
        let (origin, count) = (&table[..dimensions], (table.len() / dimensions) as f64);
        let (mut sums, mut squares) = (vec![0.0; dimensions], vec![0.0; dimensions]);
        for row in table.chunks_exact(dimensions) {
            for (((sum, square), value), origin) in sums.iter_mut().zip(&mut squares).zip(row).zip(origin) {
                let offset = f64::from(value - origin);
                *sum += offset;
                *square += offset * offset;
            }
        }
        let mean = sums.iter().zip(origin).map(|(sum, origin)| origin + (sum / count) as f32).collect();
        let deviations = sums.iter().zip(squares).map(|(sum, square)| (square / count - (sum / count).powi(2)).sqrt());
        let scale = deviations.map(|deviation| if deviation > 1e-4 { deviation.recip() as f32 } else { 0.0 }).collect();
        Self { mean, scale }
    }

    /// Hides all but the last few features from the net.
    pub(crate) fn mute(&mut self, spared: usize) {
        self.scale.iter_mut().rev().skip(spared).for_each(|scale| *scale = 0.0);
    }

    /// The means and then the scales, as a [`Perceptron`](crate::backend::Perceptron) takes them.
    pub(crate) fn scaling(&self) -> Vec<f32> {
        [&self.mean[..], &self.scale].concat()
    }
}
