//! Large inputs for the PASCAL factor. With `P` true foreground pixels, they are drawn as `P·d`.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A kind of incoming messages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// 30% foreground, uniform in (0, 1) there and in (−1, 0) elsewhere, so that no gain is clamped.
    Dense,
    /// 30% foreground, and `d` itself standard normal, so that nearly all gains are clamped.
    Gaussian,
    /// A third foreground, uniform in `start..start + width` there and in (−0.15, −0.05) elsewhere.
    /// For one `start` near 0.5, two distant labellings tie for the optimum.
    TwoMode {
        /// The least value on foreground.
        start: f64,
        /// The range of values on foreground.
        width: f64,
    },
}

impl Input {
    /// Incoming messages and true labels.
    pub fn generate(self, pixels: usize, seed: u64) -> (Vec<f32>, Vec<u8>) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let share = if matches!(self, Self::TwoMode { .. }) { 1.0 / 3.0 } else { 0.3 };
        let truth: Vec<u8> = (0..pixels).map(|_| rng.random_bool(share).into()).collect();
        let foreground = truth.iter().filter(|&&label| label == 1).count().max(1) as f64;
        let draw = |&label: &u8| {
            let uniform: f64 = rng.random();
            match (self, label) {
                (Self::Dense, 1) => uniform / foreground,
                (Self::Dense, _) => -uniform / foreground,
                (Self::Gaussian, _) => {
                    (-2.0 * (1.0 - uniform).ln()).sqrt() * (std::f64::consts::TAU * rng.random::<f64>()).cos()
                }
                (Self::TwoMode { start, width }, 1) => (start + width * uniform) / foreground,
                (Self::TwoMode { .. }, _) => (-0.05 - 0.1 * uniform) / foreground,
            }
        };
        (truth.iter().map(draw).map(|value| value as f32).collect(), truth)
    }
}
