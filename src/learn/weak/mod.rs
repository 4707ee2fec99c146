//! Turning trimaps and boxes into masks to train on.

mod guess;
mod label;
mod relabel;

pub(crate) use label::WeakLabel;
pub(crate) use relabel::{Guide, RELABELLINGS, positive};
