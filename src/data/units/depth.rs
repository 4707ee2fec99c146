//! The types of number that images are stored in.

use std::fmt;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The type of number that an image was stored in, with its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Depth {
    Unsigned(u8),
    Signed(u8),
    Float,
}

impl Depth {
    /// The greatest number of an integer type.
    pub fn max(self) -> Option<f32> {
        match self {
            Self::Unsigned(bits) => Some(f32::from(bits).exp2() - 1.0),
            Self::Signed(bits) => Some(f32::from(bits).exp2() / 2.0 - 1.0),
            Self::Float => None,
        }
    }

    /// What the numbers are divided by to give an image's values.
    pub fn divisor(self) -> f32 {
        if let Self::Unsigned(bits @ 1..=16) = self { f32::from(u16::MAX >> (16 - bits)) } else { 1.0 }
    }

    /// The stored number that a value came from.
    pub fn number(self, value: f32) -> f32 {
        if self.divisor() == 1.0 { value } else { (value * self.divisor()).round() }
    }

    /// Whether every file of this type uses it in the same way, as is not so from 16 bits on.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Unsigned(..16))
    }
}

impl Display for Depth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(bits) => write!(formatter, "{bits}-bit"),
            Self::Signed(bits) => write!(formatter, "signed {bits}-bit"),
            Self::Float => write!(formatter, "floating-point"),
        }
    }
}
