//! A pass of the backbone.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Row, check, median};
use crate::unary::{Backbone, Encoder, MAX_PATCHES, PATCH};
use crate::{Backend, Cpu, Result};

/// DINOv2-small with random weights on a square of about this many pixels, from the host's memory and back.
pub fn backbone<B: Backend>(backend: &B, pixels: usize) -> Result<Row> {
    let (backbone, mut rng) = (Backbone::random_small(), Xoshiro256PlusPlus::seed_from_u64(0));
    let side = (pixels.isqrt() / PATCH).clamp(1, MAX_PATCHES.isqrt()) * PATCH;
    let image: Vec<f32> = (0..3 * side * side).map(|_| rng.random()).collect();
    let (encoder, mut found) = (Encoder::new(backend, &backbone)?, Vec::new());
    let seconds = median(|| encoder.patches(backend, &image, side, side).map(|features| found = features))?;
    let expected = Encoder::new(&Cpu, &backbone)?.patches(&Cpu, &image, side, side)?;
    let is_right = found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-2);
    check(is_right, "backbone", side * side).map(|()| Row::new(side * side, "pass", seconds))
}
