//! The resolution at which a model works.

use std::str::FromStr;

use crate::data::Rect;
use crate::{Error, Result, ensure};

/// What the sides of every image are multiplied by before a model sees it: above 0, and at most 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(f32);

impl Scale {
    /// Checks the factor.
    pub fn new(factor: f32) -> Result<Self> {
        ensure!(factor > 0.0 && factor <= 1.0, "the scale must be above 0 and at most 1, but is {factor}");
        Ok(Self(factor))
    }

    /// The factor.
    pub fn factor(self) -> f32 {
        self.0
    }

    /// The size at which the model sees an image.
    pub(crate) fn apply(self, frame: Rect) -> Rect {
        frame.map(|span| 0..((span.end as f64 * f64::from(self.0)).round() as usize).max(1))
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self(1.0)
    }
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text.parse().map_err(|_| Error::Invalid("expected a number above 0 and at most 1".into()))?)
    }
}
