//! Choosing on held-out data, and saying how far its scores can be trusted.

mod alignment;
mod calibration;
mod class_biases;
mod class_tuning;
mod errors;
mod held_out;
mod interval;
mod test_set;
mod tuning;

pub(crate) use alignment::{
    GRID_SIDE, MIN_CORRELATION, correlation, indicator, is_aligned, labels_on_grid, pixels_on_grid,
};
pub(crate) use calibration::Calibration;
pub(crate) use class_biases::Sample;
pub(crate) use errors::Errors;
pub(crate) use held_out::{HeldOut, Tuned};
pub(crate) use test_set::{Estimate, TestSet};
