//! The flags that several commands share.

mod labels;
mod profile;
mod sets;
mod training;

pub(crate) use labels::{Labels, Masks, Units};
pub(crate) use profile::Profiling;
pub(crate) use sets::{OnSets, prepare};
pub(crate) use training::{SemiFlags, TrainingFlags, Weights};
