//! The fixed features of a pixel.

mod bank;
mod input;

pub use bank::{FeatureBank, FeatureKind};
pub(crate) use bank::{LUMINANCE, MAX_LEVELS};
pub use input::Input;
pub(crate) use input::Moments;
