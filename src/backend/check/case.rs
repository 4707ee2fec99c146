//! What the checks share.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::Result;
use crate::backend::Backend;
use crate::data::VOID;

pub type Random = Xoshiro256PlusPlus;

/// What some kernels give, each under its name.
pub type Outputs = Vec<(&'static str, Vec<f32>)>;

/// Inputs on which both backends do the same work.
pub trait Case {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs>;
}

pub fn random_truth(rng: &mut Random, len: usize) -> Vec<u8> {
    (0..len).map(|_| [0, 0, 0, 0, 0, 0, 1, 1, 1, VOID][rng.random_range(0..10)]).collect()
}

/// Values from `-reach` to `reach`.
pub fn random_floats(rng: &mut Random, len: usize, reach: f32) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(-reach..reach)).collect()
}
