//! The per-pixel work behind one interface, so that models, inference and learning are written once.
//!
//! A backend offers operations on arrays and the kernels of a random field on the pixel grid. It knows no model and no
//! loss but the factors. Its arrays stay where it computes, and its methods only queue their work. The host waits in
//! the few that return plain values, and in [`Pending::wait`](crate::Pending::wait). All trust their callers to pass matching sizes.

mod affine;
mod arrays;
mod canvas;
#[doc(hidden)]
pub mod check;
mod cpu;
mod crf;
mod device;
mod gpu;
mod job;
mod links;
mod operations;
mod pairwise;
mod params;
mod perceptron;
#[doc(hidden)]
pub mod plan;
mod scaling;

pub use affine::HEAD;
pub(crate) use affine::{Activation, Affine};
pub use arrays::Arrays;
pub use canvas::{Canvas, Features, Pick, Shape, Truth, Window};
pub use cpu::Cpu;
pub use crf::{ClassScores, Comparison, Cut, Effort, LabelBias, Tally};
pub use device::{BackendChoice, Device};
pub(crate) use gpu::Resident;
#[doc(hidden)]
pub use gpu::all_shaders;
pub use job::Job;
pub use links::Link;
pub(crate) use links::{Links, MAX_LINKS};
pub use operations::Backend;
pub use pairwise::{EDGE_TERMS, NO_EDGE, Pairwise};
pub(crate) use params::AdamStep;
pub use params::{AdamState, Params};
pub use perceptron::Rows;
pub(crate) use perceptron::{Layer, Perceptron};
pub(crate) use scaling::{Scaling, luma};
