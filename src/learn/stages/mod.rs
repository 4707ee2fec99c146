//! The stages of training, and the checkpoint that is saved between them.

mod brightness;
mod checkpoint;
mod epochs;
mod passes;
mod warm_start;

pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::{History, Journal, Phase};
pub(crate) use epochs::Epochs;
pub(crate) use passes::Passes;
pub(crate) use warm_start::{ROUNDS, WarmStart, choose_subset, warm_start};
