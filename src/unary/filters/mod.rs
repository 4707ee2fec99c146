//! The fixed features of a pixel.

mod bank;
mod hog;
mod input;

pub(crate) use bank::MAX_LEVELS;
pub use bank::{FeatureBank, FeatureKind};
pub(crate) use hog::oriented_gradients;
pub use input::Input;
pub(crate) use input::Moments;
