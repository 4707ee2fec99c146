//! Reading several classes: what the files of a set hold, and which class each value, colour or name belongs to.

mod assignment;
mod choice;
mod instances;
mod names;
mod pictures;
mod predictions;

pub(crate) use assignment::{Assignment, Found, aligned, label_of};
pub use choice::ClassChoice;
pub(crate) use names::Zero;
pub(crate) use pictures::{ClassPictures, void_beside};
pub(crate) use predictions::{Predictions, Unrecorded};
