//! The stages of training, and the checkpoint that is saved between them.

mod brightness;
mod checkpoint;
mod epochs;
mod passes;
mod trials;
mod warm_start;

pub(crate) use checkpoint::CheckpointFile;
pub(crate) use epochs::Epochs;
pub(crate) use passes::Passes;
pub(crate) use trials::{Choices, choose};
pub(crate) use warm_start::warm_start;
