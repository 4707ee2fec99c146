//! Patch features of an image, from a backbone's forward pass.

use super::{Backbone, PATCH, Weights};
use crate::backend::{Activation, Backend};
use crate::{Result, ensure, profile};

/// The most patches in one pass. The time of attention grows with their square.
pub const MAX_PATCHES: usize = 64 * 64;

/// The statistics of ImageNet, by which DINOv2 standardised red, green and blue.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// A [`Backbone`] that is ready to run on a backend.
pub struct Encoder<B: Backend> {
    backbone: Backbone,
    weights: Weights<B::Constants>,
}

impl<B: Backend> Encoder<B> {
    /// Copies the weights to the device, if there is one.
    pub fn new(backend: &B, backbone: &Backbone) -> Result<Self> {
        let weights = backbone.weights().clone().try_map(|values| backend.constants(values))?;
        Ok(Self { backbone: backbone.clone(), weights })
    }

    /// The weights that it runs.
    pub fn backbone(&self) -> &Backbone {
        &self.backbone
    }

    /// [`Backbone::width`] features for each patch, row by row: `last_hidden_state[:, 1:]` in `transformers`.
    ///
    /// `pixels` has red, green and blue from 0 to 1 for each pixel, row by row. Both sides must be multiples of
    /// [`PATCH`], with at most `MAX_PATCHES` patches in all. `backend` must be the one that made the encoder.
    pub fn patches(&self, backend: &B, pixels: &[f32], width: usize, height: usize) -> Result<Vec<f32>> {
        let (rows, columns) = (height / PATCH, width / PATCH);
        ensure!(
            width.is_multiple_of(PATCH) && height.is_multiple_of(PATCH),
            "the encoder needs sides that are multiples of {PATCH}, not {width}×{height}"
        );
        ensure!(
            (1..=MAX_PATCHES).contains(&rows.saturating_mul(columns)),
            "the encoder takes 1 to {MAX_PATCHES} patches, not {columns}×{rows}"
        );
        ensure!(pixels.len() == 3 * width * height, "{} values are not {width}×{height} RGB pixels", pixels.len());
        let _stage = profile::stage("the backbone");
        // Attention ignores order, so the class token can come last.
        let state = backend.upload_tokens(&self.backbone.positions().resized(rows, columns), self.backbone.width())?;
        let patches = backend.upload_tokens(&cut(pixels, rows, columns), self.weights.embedding.inputs)?;
        let mut features = backend.download_tokens(&self.forward(backend, &patches, state)?)?;
        features.truncate(rows * columns * self.backbone.width());
        ensure!(
            features.iter().fold(true, |finite, value| finite & value.is_finite()),
            "the encoder's features are not finite: its weights are damaged, or the pixels are far outside 0 to 1"
        );
        Ok(features)
    }

    /// The last hidden state, from the pixels of each token and a state that holds its position.
    fn forward(&self, backend: &B, patches: &B::Tokens, mut state: B::Tokens) -> Result<B::Tokens> {
        backend.add_affine(&self.weights.embedding, patches, &mut state)?;
        for layer in &self.weights.layers {
            let split =
                backend.affine(&layer.split, &backend.layer_norm(&layer.attention_norm, &state)?, Activation::None)?;
            backend.add_affine(&layer.mix, &backend.attention(&split)?, &mut state)?;
            let normed = backend.layer_norm(&layer.perceptron_norm, &state)?;
            let expanded = backend.affine(&layer.expand, &normed, Activation::Gelu)?;
            backend.add_affine(&layer.contract, &expanded, &mut state)?;
            backend.submit()?;
        }
        backend.layer_norm(&self.weights.norm, &state)
    }
}

/// A row of standardised pixels for each patch, channel by channel, and a row of zeros for the class token.
fn cut(pixels: &[f32], rows: usize, columns: usize) -> Vec<f32> {
    const AREA: usize = PATCH * PATCH;
    let mut patches = vec![0.0; (rows * columns + 1) * 3 * AREA];
    for (index, run) in pixels.as_chunks::<{ 3 * PATCH }>().0.iter().enumerate() {
        let (y, column) = (index / columns, index % columns);
        let patch = &mut patches[(y / PATCH * columns + column) * 3 * AREA..];
        for channel in 0..3 {
            for (x, value) in patch[channel * AREA + y % PATCH * PATCH..][..PATCH].iter_mut().enumerate() {
                *value = (run[3 * x + channel] - MEAN[channel]) / DEVIATION[channel];
            }
        }
    }
    patches
}
