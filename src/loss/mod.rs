//! The losses, one to a file or folder. Each is a [`Margin`]: it finds the labelling that most violates it.

mod classes;
mod fullness;
mod hamming;
mod hinge;
mod host_field;
mod lbc;
mod margin;
mod objective;
mod pascal;
mod zero_one;

pub(crate) use classes::softmax_loss;
pub use classes::{ClassHinges, ClassTerm, SoftmaxLoss};
pub use fullness::Fullness;
pub use hamming::Hamming;
pub use hinge::{Subgradient, add_class_gradients, add_hinge_gradient, subgradient};
pub use lbc::{Lbc, Paths, UNKNOWN};
pub use margin::{Augmented, Margin, Violation};
pub use objective::{Evaluation, LogLoss, Objective, StructuredHinge};
pub(crate) use objective::{as_pairwise, log_loss};
pub use pascal::Pascal;
pub use zero_one::ZeroOne;
