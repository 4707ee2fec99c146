//! The operations of a transformer.

use std::sync::Arc;

use super::case::{Case, Outputs, Random, random_floats};
use crate::Result;
use crate::backend::{Activation, Affine, Backend, HEAD};
use crate::gpu::MAX_GROUPS;

/// Tokens, and an affine map of them. No tile divides their sizes.
pub struct TokenOperations {
    values: Vec<f32>,
    map: Affine<Arc<Vec<f32>>>,
    norm: Arc<Vec<f32>>,
}

impl TokenOperations {
    /// Few enough for the narrow variant of the matrix product, with two heads of attention.
    pub fn few(rng: &mut Random) -> Self {
        Self::new(rng, 77, 100, 6 * HEAD)
    }

    /// Those, enough for its usual variant, and too many for one round of workgroups.
    pub fn all(rng: &mut Random) -> [Self; 3] {
        [Self::few(rng), Self::new(rng, 1030, 44, 1001), Self::new(rng, 16 * MAX_GROUPS + 70, 4, 9)]
    }

    fn new(rng: &mut Random, count: usize, inputs: usize, outputs: usize) -> Self {
        let map = Affine { inputs, outputs, values: random_floats(rng, (inputs + 1) * outputs, 0.1).into() };
        Self { values: random_floats(rng, count * inputs, 2.0), map, norm: random_floats(rng, 2 * outputs, 1.0).into() }
    }
}

impl Case for TokenOperations {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        let Affine { inputs, outputs, .. } = self.map;
        let map = Affine { inputs, outputs, values: backend.constants(self.map.values.clone())? };
        let tokens = backend.upload_tokens(&self.values, inputs)?;
        let (mapped, mut sums) =
            (backend.affine(&map, &tokens, Activation::None)?, backend.affine(&map, &tokens, Activation::Gelu)?);
        backend.add_affine(&map, &tokens, &mut sums)?;
        let normed = backend.layer_norm(&backend.constants(self.norm.clone())?, &mapped)?;
        let mut found = vec![
            ("affine", backend.download_tokens(&mapped)?),
            ("affine", backend.download_tokens(&sums)?),
            ("layer_norm", backend.download_tokens(&normed)?),
        ];
        if outputs.is_multiple_of(3 * HEAD) {
            found.push(("attention", backend.download_tokens(&backend.attention(&mapped)?)?));
        }
        Ok(found)
    }
}
