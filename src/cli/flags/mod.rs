//! The flags that several commands share.

mod labels;
mod profile;
mod training;
mod unlabeled;
mod weights;

pub(crate) use labels::{Foreground, Labels, Masks, Units};
pub(crate) use profile::Profiling;
pub(crate) use training::TrainingFlags;
pub(crate) use unlabeled::{SemiFlags, round_line, verdicts};
pub(crate) use weights::Weights;
