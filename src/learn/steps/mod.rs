//! Gradient steps: on sampled pixels under the log loss, and on crops under the hinge.

mod batch;
mod crops;
mod hinge;
mod likelihood;
mod optimiser;
mod table;

pub(crate) use batch::{Batch, PreparedPiece};
pub(crate) use hinge::{EPOCH_STEPS, Hinge};
pub(crate) use likelihood::{FeatureSubset, Fitting, Likelihood, TABLES, table_rows};
pub(crate) use table::Table;
