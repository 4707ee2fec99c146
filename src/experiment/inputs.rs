//! Large inputs for the PASCAL factor. With `P` true foreground pixels, they are drawn as `P·d`.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use crate::data::LabelCounts;
use crate::factor::pascal::Solution;

/// A kind of incoming messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// 30% foreground, uniform in (0, 1) there and in (−1, 0) elsewhere, so that no gain is clamped
    Dense,
    /// 30% foreground, and `d` itself standard normal, so that nearly all gains are clamped
    Gaussian,
    /// A third foreground, and two distant labellings that tie for the optimum
    TwoMode,
    /// The same with all foreground inputs equal, so that they must all be sorted
    TwoModeEqual,
}

impl Input {
    /// Incoming messages and true labels.
    pub fn generate(self, pixels: usize, seed: u64) -> (Vec<f32>, Vec<u8>) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let share = if matches!(self, Self::Dense | Self::Gaussian) { 0.3 } else { 1.0 / 3.0 };
        let truth: Vec<u8> = (0..pixels).map(|_| u8::from(rng.random_bool(share))).collect();
        let counts = LabelCounts::of(&truth);
        let unit = 1.0 / counts.foreground.max(1) as f64;
        // Background is uniform from the first start over the first width, and foreground likewise.
        let uniform = |starts: [f64; 2], widths: [f64; 2]| -> Vec<f32> {
            let mut rng = rng.clone();
            let draw = |side: usize| ((starts[side] + widths[side] * rng.random::<f64>()) * unit) as f32;
            truth.iter().map(|&label| usize::from(label)).map(draw).collect()
        };
        let two_mode = |width: f64| {
            let (mut low, mut high, mut labels) = (0.4, 0.7, vec![0; pixels]);
            // Bisects the foreground's start to where the optimum jumps from missing it all.
            while high - low > 0.01 * unit {
                let start = f64::midpoint(low, high);
                Solution::new(&uniform([-0.15, start], [0.1, width]), &truth, counts, 1.0).labels(&mut labels);
                *(if labels.contains(&1) { &mut high } else { &mut low }) = start;
            }
            uniform([-0.15, high], [0.1, width])
        };
        let incoming = match self {
            Self::Dense => uniform([-1.0, 0.0], [1.0; 2]),
            Self::TwoMode => two_mode(0.05),
            Self::TwoModeEqual => two_mode(0.0),
            Self::Gaussian => {
                let normal = |[a, b]: [f64; 2]| (-2.0 * (1.0 - a).ln()).sqrt() * (std::f64::consts::TAU * b).cos();
                truth.iter().map(|_| normal(rng.random()) as f32).collect()
            }
        };
        (incoming, truth)
    }
}
