//! Learners for linear models with any loss.

mod cutting_plane;
mod linear;
mod problem;
mod subgradient;
mod working_set;

pub(crate) use linear::{TOLERANCE, fit_linear};
pub use problem::{Fit, Plane, Problem, Solver};
