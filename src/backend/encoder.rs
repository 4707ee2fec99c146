//! Patch features of an image, from a backbone's forward pass.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use super::Backend;
use crate::Result;
use crate::error::ensure;
use crate::model::Backbone;
use crate::model::backbone::PATCH;

/// The most patches in one pass. The time of attention grows with their square.
pub const MOST_PATCHES: usize = 64 * 64;

/// The statistics of ImageNet, by which DINOv2 standardised red, green and blue.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// The matrices of a pass have a column for each token, and are padded to a multiple of this many.
pub(super) const COLUMN_GROUP: usize = 16;

/// A [`Backbone`] that is ready to run on a backend.
pub struct Encoder<B: Backend> {
    backbone: Backbone,
    transformer: B::Transformer,
}

impl<B: Backend> Encoder<B> {
    /// Copies the weights to the device, if there is one.
    pub fn new(backend: &B, backbone: &Backbone) -> Result<Self> {
        Ok(Self { backbone: backbone.clone(), transformer: backend.transformer(backbone)? })
    }

    /// The weights that it runs.
    pub fn backbone(&self) -> &Backbone {
        &self.backbone
    }

    /// [`Backbone::width`] features for each patch, row by row: `last_hidden_state[:, 1:]` in `transformers`.
    ///
    /// `pixels` has red, green and blue from 0 to 1 for each pixel, row by row. Both sides must be multiples of
    /// [`PATCH`], with at most [`MOST_PATCHES`] patches in all. `backend` must be the one that made the encoder.
    pub fn patches(&self, backend: &B, pixels: &[f32], width: usize, height: usize) -> Result<Vec<f32>> {
        let (rows, columns) = (height / PATCH, width / PATCH);
        ensure!(
            width.is_multiple_of(PATCH) && height.is_multiple_of(PATCH),
            "the encoder needs sides that are multiples of {PATCH}, not {width}×{height}"
        );
        ensure!(
            (1..=MOST_PATCHES).contains(&rows.saturating_mul(columns)),
            "the encoder takes 1 to {MOST_PATCHES} patches, not {columns}×{rows}"
        );
        ensure!(pixels.len() == 3 * width * height, "{} values are not {width}×{height} RGB pixels", pixels.len());
        let tokens =
            Tokens { pixels: cut(pixels, rows, columns), positions: self.backbone.positions().resized(rows, columns) };
        let mut features = backend.encode(&self.transformer, &tokens)?;
        features.truncate(rows * columns * self.backbone.width());
        ensure!(
            features.iter().fold(true, |finite, value| finite & value.is_finite()),
            "the encoder's features are not finite: its weights are damaged, or the pixels are far outside 0 to 1"
        );
        Ok(features)
    }
}

/// A row of standardised pixels for each patch, channel by channel, and a row of zeros for the class token.
fn cut(pixels: &[f32], rows: usize, columns: usize) -> Array2<f32> {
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
    Array2::from_shape_vec((rows * columns + 1, 3 * AREA), patches).expect("a row for each token")
}

/// The input of a forward pass, with a row for each token. Attention ignores order, so the class token can come last.
pub struct Tokens {
    pub(super) pixels: Array2<f32>,
    pub(super) positions: Array2<f32>,
}

impl Tokens {
    pub(super) fn count(&self) -> usize {
        self.pixels.nrows()
    }
}

/// Writes some rows of a table into the first columns of a matrix.
pub(super) fn rows_to_columns(table: &Array2<f32>, rows: Range<usize>, mut matrix: ArrayViewMut2<'_, f32>) {
    matrix.slice_mut(s![.., ..rows.len()]).assign(&table.slice(s![rows, ..]).t());
}

/// Fills the rows of a table from the first columns of a matrix.
pub(super) fn columns_to_rows(matrix: ArrayView2<'_, f32>, table: &mut [f32]) {
    for (row, column) in table.chunks_mut(matrix.nrows()).zip(matrix.columns()) {
        column.assign_to(row);
    }
}
