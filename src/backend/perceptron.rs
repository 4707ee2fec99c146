//! Fully connected layers with a ReLU between them, as backends take them.

use std::ops::Range;

use super::Arrays;

/// One fully connected layer, and where its parameters are among those of all layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    start: usize,
}

impl Layer {
    /// Layers that follow one another. All widths but `outputs` are multiples of 16. At most 8 are hidden, of up to 1024.
    pub fn chain(inputs: usize, hidden: &[usize], outputs: usize) -> Vec<Self> {
        let mut layers: Vec<Self> = Vec::new();
        for &outputs in hidden.iter().chain(&[outputs]) {
            let (inputs, start) = layers.last().map_or((inputs, 0), |last| (last.outputs, last.biases().end));
            layers.push(Self { inputs, outputs, start });
        }
        layers
    }

    /// Its weights, inputs × outputs, row by row.
    pub fn weights(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    /// Its biases, which follow the weights.
    pub fn biases(&self) -> Range<usize> {
        self.weights().end..self.weights().end + self.outputs
    }
}

/// Layers and their arrays. Every output but the last layer's is rectified.
pub struct Perceptron<'a, B: Arrays> {
    /// From [`Layer::chain`].
    pub layers: &'a [Layer],
    /// Every weight and bias, layer by layer. A gradient has the same order.
    pub weights: &'a B::Floats,
    /// What is taken from each input, and then what each is multiplied by, before the first layer.
    pub scaling: &'a B::Floats,
}

impl<B: Arrays> Perceptron<'_, B> {
    pub(super) fn inputs(&self) -> usize {
        self.layers[0].inputs
    }

    pub(super) fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs
    }
}

impl<B: Arrays> Clone for Perceptron<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Arrays> Copy for Perceptron<'_, B> {}

/// Some rows of a table of feature vectors.
#[doc(hidden)]
pub struct Rows<'a, B: Arrays> {
    pub table: &'a B::Floats,
    pub range: Range<usize>,
}
