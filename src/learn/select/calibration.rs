//! The strength of a model's smoothing and the bias of its scores, as points of a lattice.

use serde::{Deserialize, Serialize};

use crate::model::Model;

pub const BIAS_UNIT: f32 = 0.125;
/// The strongest smoothing, 45.
pub const MAX_SMOOTHING: i32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Calibration {
    /// 0 for none. From 1, which is a strength of 1/4, every second step doubles it.
    pub smoothing: i32,
    /// That of one foreground, in units of [`BIAS_UNIT`].
    pub bias: i32,
}

impl Calibration {
    /// The point whose smoothing is nearest to a strength, with no bias.
    pub fn of_strength(strength: f32) -> Self {
        Self { smoothing: ((2.0 * (4.0 * strength).log2()).round() as i32 + 1).clamp(0, MAX_SMOOTHING), bias: 0 }
    }

    pub fn strength(self) -> f32 {
        if self.smoothing == 0 { 0.0 } else { 0.25 * ((self.smoothing - 1) as f32 / 2.0).exp2() }
    }

    pub fn bias(self) -> f32 {
        self.bias as f32 * BIAS_UNIT
    }

    /// The model with this smoothing, and this bias added to its own.
    pub fn apply(self, model: &Model) -> Model {
        let mut model = Model { pairwise: model.pairwise.mix().times(self.strength()), ..model.clone() };
        model.net.shift(&[self.bias()]);
        model
    }
}
