//! The units of images: what their numbers stand for, and how they are brought to those of a model.

mod conversion;
mod depth;
mod reading;
mod statistics;

pub(crate) use conversion::{Conversion, ImageSummary, SetImage, common_units};
pub(crate) use depth::Depth;
pub(crate) use reading::Units;
