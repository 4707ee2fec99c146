//! Choosing on held-out data, and saying how far its scores can be trusted.

mod held_out;
mod interval;

pub(crate) use held_out::{Calibration, HeldOut, Tuned};
pub(crate) use interval::{Test, interval};
