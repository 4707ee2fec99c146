//! Labels that are stored as images: which of their values are foreground, background and void.

mod class;
mod coding;
mod mask_file;
mod palette;
mod softness;
mod survey;
mod trimap;

pub(crate) use class::colour;
pub use class::{Class, Void};
pub use coding::Coding;
pub(crate) use coding::Legend;
pub(crate) use mask_file::{Kind, Layers, MaskFile};
pub(crate) use palette::refuse_shuffled_palettes;
pub(crate) use survey::{MaskSummary, ReadOptions, Survey};
pub(crate) use trimap::TrimapCoding;
