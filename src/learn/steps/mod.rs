//! Gradient steps: on sampled pixels under the log loss, and on crops under the hinge.

mod batch;
mod crops;
mod hinge;
mod likelihood;
mod optimiser;
mod table;

pub(crate) use batch::{Batch, PreparedPiece, Weak};
pub(crate) use hinge::Hinge;
pub use hinge::{Subgradient, add_hinge_gradient, subgradient};
pub(crate) use likelihood::{FeatureSubset, Fitting, Likelihood, table_rows};
pub(crate) use table::{Table, logit};
