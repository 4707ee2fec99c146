//! The transformer's weights as the backends want them, and how they are made from a `Dinov2Model`'s tensors.

use std::sync::Arc;

use super::positions::Positions;
use crate::Result;
use crate::backend::{Affine, HEAD};

/// The side of a patch in pixels.
pub const PATCH: usize = 14;

/// The layers of a transformer, in arrays of type `A`. A norm is its gains and then its biases.
#[derive(Clone)]
pub struct Weights<A> {
    /// From the pixels of a patch, channel by channel.
    pub(crate) embedding: Affine<A>,
    pub(crate) layers: Vec<Layer<A>>,
    pub(crate) norm: A,
}

/// Attention and then a perceptron, each added to its input. Their layer scales are folded into `mix` and `contract`.
#[derive(Clone)]
pub struct Layer<A> {
    pub attention_norm: A,
    /// To queries, keys and values, in that order. The queries are already divided by `√HEAD`.
    pub split: Affine<A>,
    pub mix: Affine<A>,
    pub perceptron_norm: A,
    pub expand: Affine<A>,
    pub contract: Affine<A>,
}

impl<A> Weights<A> {
    pub(crate) fn width(&self) -> usize {
        self.embedding.outputs
    }

    /// The same weights in arrays of another type.
    pub(crate) fn try_map<B>(self, map: impl Fn(A) -> Result<B>) -> Result<Weights<B>> {
        let affine = |from: Affine<A>| {
            map(from.values).map(|values| Affine { inputs: from.inputs, outputs: from.outputs, values })
        };
        let layers = self.layers.into_iter().map(|layer| {
            Ok(Layer {
                attention_norm: map(layer.attention_norm)?,
                split: affine(layer.split)?,
                mix: affine(layer.mix)?,
                perceptron_norm: map(layer.perceptron_norm)?,
                expand: affine(layer.expand)?,
                contract: affine(layer.contract)?,
            })
        });
        Ok(Weights {
            embedding: affine(self.embedding)?,
            layers: layers.collect::<Result<_>>()?,
            norm: map(self.norm)?,
        })
    }
}

impl Affine<Vec<f32>> {
    fn matrix(&self) -> &[f32] {
        &self.values[..self.inputs * self.outputs]
    }

    fn biases(&self) -> &[f32] {
        &self.values[self.inputs * self.outputs..]
    }

    /// Multiplies each output by its factor.
    fn scaled(mut self, factors: &[f32]) -> Self {
        let (matrix, biases) = self.values.split_at_mut(self.inputs * self.outputs);
        for ((row, bias), factor) in matrix.chunks_mut(self.inputs).zip(biases).zip(factors) {
            row.iter_mut().chain([bias]).for_each(|value| *value *= factor);
        }
        self
    }

    /// The outputs of each in turn.
    fn stacked(parts: [Self; 3]) -> Self {
        let values = [parts.each_ref().map(Self::matrix), parts.each_ref().map(Self::biases)].as_flattened().concat();
        Self { inputs: parts[0].inputs, outputs: parts.iter().map(|part| part.outputs).sum(), values }
    }
}

/// What sets the shape of every tensor.
pub(crate) struct Sizes {
    pub width: usize,
    /// The width inside a perceptron.
    pub hidden: usize,
    pub layers: usize,
    /// The side of the square grid of position embeddings.
    pub side: usize,
}

/// Gives the values of a tensor from its name and the shape that it must have.
struct Source<F>(F);

impl<F: FnMut(&str, &[usize]) -> Result<Vec<f32>>> Source<F> {
    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.0(name, shape)
    }

    fn weights_and_biases(&mut self, module: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut values = self.tensor(&format!("{module}.weight"), shape)?;
        values.reserve_exact(shape[0]);
        values.extend(self.tensor(&format!("{module}.bias"), &shape[..1])?);
        Ok(values)
    }

    fn affine(&mut self, module: &str, shape: &[usize]) -> Result<Affine<Vec<f32>>> {
        let values = self.weights_and_biases(module, shape)?;
        Ok(Affine { inputs: shape[1..].iter().product(), outputs: shape[0], values })
    }

    fn layer(&mut self, index: usize, width: usize, hidden: usize) -> Result<Layer<Vec<f32>>> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let [query, key, value] = ["query", "key", "value"]
            .map(|part| self.affine(&name(&format!("attention.attention.{part}")), &[width, width]));
        let query = query?.scaled(&vec![(HEAD as f32).sqrt().recip(); width]);
        Ok(Layer {
            attention_norm: self.weights_and_biases(&name("norm1"), &[width])?,
            split: Affine::stacked([query, key?, value?]),
            mix: self
                .affine(&name("attention.output.dense"), &[width, width])?
                .scaled(&self.tensor(&name("layer_scale1.lambda1"), &[width])?),
            perceptron_norm: self.weights_and_biases(&name("norm2"), &[width])?,
            expand: self.affine(&name("mlp.fc1"), &[hidden, width])?,
            contract: self
                .affine(&name("mlp.fc2"), &[width, hidden])?
                .scaled(&self.tensor(&name("layer_scale2.lambda1"), &[width])?),
        })
    }
}

impl Sizes {
    /// Asks once for each tensor, by name and shape.
    pub fn assemble(
        self,
        tensor: impl FnMut(&str, &[usize]) -> Result<Vec<f32>>,
    ) -> Result<(Positions, Weights<Arc<Vec<f32>>>)> {
        let (Self { width, hidden, layers, side }, mut source) = (self, Source(tensor));
        let embedding = source.affine("embeddings.patch_embeddings.projection", &[width, 3, PATCH, PATCH])?;
        let mut class = source.tensor("embeddings.cls_token", &[1, 1, width])?;
        let mut grid = source.tensor("embeddings.position_embeddings", &[1, 1 + side * side, width])?;
        // The class token goes through the embedding as a patch of zeros, which adds the biases back.
        for ((value, position), bias) in class.iter_mut().zip(grid.drain(..width)).zip(embedding.biases()) {
            *value += position - bias;
        }
        let layers = (0..layers).map(|index| source.layer(index, width, hidden)).collect::<Result<_>>()?;
        let norm = source.weights_and_biases("layernorm", &[width])?;
        let weights = Weights { embedding, layers, norm }.try_map(|values| Ok(Arc::new(values)))?;
        Ok((Positions { side, grid, class }, weights))
    }
}
