//! Contrast-sensitive pairwise terms.

use rayon::prelude::*;

use crate::{Result, ensure};

/// The number of terms on an edge: a constant and three that fade with contrast.
pub const EDGE_TERMS: usize = 4;
/// The contrast stored for an edge that does not exist.
pub const NO_EDGE: f32 = -1.0;

/// `ψ` for an edge whose squared colour difference is `contrast` times the training set's mean.
///
/// `edge_terms` in `shaders/crf/include/edges.wgsl`.
#[inline(always)]
pub fn edge_terms(contrast: f32) -> [f32; EDGE_TERMS] {
    let fade = |rate: f32| 1.0 / (1.0 + rate * contrast);
    if contrast < 0.0 { [0.0; EDGE_TERMS] } else { [1.0, fade(0.25), fade(2.0), fade(16.0)] }
}

/// The weights `v`. None can be negative, so the best labelling is always a minimum cut.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pairwise([f32; EDGE_TERMS]);

impl Pairwise {
    /// Checks that each weight is finite and not negative.
    pub fn new(weights: [f32; EDGE_TERMS]) -> Result<Self> {
        ensure!(
            weights.iter().all(|weight| (0.0..=1e20).contains(weight)),
            "pairwise weights must be from 0 to 1e20, but are {weights:?}"
        );
        Ok(Self(weights))
    }

    /// The nearest weights that are not negative.
    pub(crate) fn projected(weights: [f32; EDGE_TERMS]) -> Self {
        Self(weights.map(|weight| weight.max(0.0)))
    }

    /// The weights of strength 1 that are mixed as these are. Weights near zero give the mix that suits photographs.
    pub(crate) fn mix(self) -> Self {
        const USUAL: [f32; EDGE_TERMS] = [0.05, 0.3, 0.45, 0.2];
        let mix = Self(std::array::from_fn(|term| self.0[term] + 0.05 * USUAL[term]));
        mix.times(mix.strength().recip())
    }

    /// Each weight times a factor that is not negative.
    pub(crate) fn times(self, factor: f32) -> Self {
        Self(self.0.map(|weight| weight * factor))
    }

    /// The weight of each term.
    pub fn weights(&self) -> [f32; EDGE_TERMS] {
        self.0
    }

    /// The cost of cutting an edge with no contrast, which is the most that any edge costs.
    pub fn strength(&self) -> f32 {
        self.0.iter().sum()
    }

    /// Replaces each contrast by the cost of cutting its edge.
    pub fn weigh(self, mut edges: Vec<f32>) -> Vec<f32> {
        edges.par_chunks_mut(1 << 14).for_each(|part| part.iter_mut().for_each(|edge| *edge = self.edge_weight(*edge)));
        edges
    }

    /// The cost of cutting an edge.
    #[inline(always)]
    pub fn edge_weight(&self, contrast: f32) -> f32 {
        edge_terms(contrast).iter().zip(self.0).map(|(term, weight)| term * weight).sum()
    }
}
