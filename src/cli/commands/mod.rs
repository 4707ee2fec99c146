//! One file for each command.

mod bench;
mod demo;
mod devices;
mod eval;
mod inspect;
mod messages;
mod predict;
mod reproduce;
mod reproduce_semi;
mod train;

pub(crate) use bench::Bench;
pub(crate) use demo::Demo;
pub(crate) use devices::Devices;
pub(crate) use eval::Eval;
pub(crate) use inspect::Inspect;
pub(crate) use messages::Factor;
pub(crate) use predict::Predict;
pub(crate) use reproduce::Experiment;
pub(crate) use train::Train;
