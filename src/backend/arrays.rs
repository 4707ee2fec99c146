//! The part of a backend that holds arrays. The arguments of its operations are built on this part alone.

use std::sync::Arc;

use crate::{Pending, Result};

/// Keeps other crates from implementing a backend.
pub trait Sealed {}

/// The arrays of a backend, and moving them to it and back.
pub trait Arrays: Sealed + Sized + Sync {
    /// An array of `f32`.
    type Floats: Send + Sync;
    /// An array of labels, a byte each.
    type Labels: Send + Sync;
    /// An array of `f32` that never changes.
    type Constants: Send + Sync;
    /// The feature maps of a tile.
    type Maps: Send + Sync;
    /// The outputs of a perceptron's hidden layers, which its backward pass needs.
    type Hidden;
    /// A vector for each of some tokens.
    type Tokens;
    /// Edge weights, and the flow that the last cut left, from which the next one starts.
    type Grid;

    /// An array of one value.
    fn filled(&self, value: f32, len: usize) -> Result<Self::Floats>;
    /// An array of zeros.
    fn zeros(&self, len: usize) -> Result<Self::Floats> {
        self.filled(0.0, len)
    }
    /// A copy of `values`.
    fn upload(&self, values: &[f32]) -> Result<Self::Floats>;
    /// A copy of `labels`.
    fn upload_labels(&self, labels: &[u8]) -> Result<Self::Labels>;
    /// `values` themselves, or a copy where they must be on a device.
    fn constants(&self, values: Arc<Vec<f32>>) -> Result<Self::Constants>;
    /// The first `len` values, as the work so far leaves them.
    fn fetch(&self, values: &Self::Floats, len: usize) -> Result<Pending<'_, Vec<f32>>>;
    /// All the labels, likewise.
    fn fetch_labels(&self, labels: &Self::Labels) -> Result<Pending<'_, Vec<u8>>>;
    /// Waits for the first `len` values.
    fn download(&self, values: &Self::Floats, len: usize) -> Result<Vec<f32>> {
        self.fetch(values, len)?.wait()
    }
    /// Waits for all the labels.
    fn download_labels(&self, labels: &Self::Labels) -> Result<Vec<u8>> {
        self.fetch_labels(labels)?.wait()
    }
    /// The sum of two arrays, such as scores and messages.
    fn add(&self, first: &Self::Floats, second: &Self::Floats) -> Result<Self::Floats>;
    /// `(values + shift) · factor`.
    fn rescale(&self, values: &Self::Floats, shift: f32, factor: f32) -> Result<Self::Floats>;
}
