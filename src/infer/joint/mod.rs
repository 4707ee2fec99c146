//! Labelling all unlabelled images as one problem.

mod count;
mod cut;
mod decomposition;
mod problem;

pub use count::Count;
pub use problem::{Distance, Joint};
