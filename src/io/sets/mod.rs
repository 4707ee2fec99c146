//! Whole folders: which files are images, and which label belongs to each.

mod class_reader;
mod example_files;
mod inputs;
mod inspection;
mod label_files;
mod label_reader;
mod names;
mod one_folder;
mod pairing;
mod prediction_files;

pub use example_files::ExampleFiles;
pub(crate) use inputs::list_inputs;
pub use inspection::{ClassSummary, Inspection, Pair, inspect};
pub use label_files::LabelFiles;
pub(crate) use one_folder::are_photographs;
pub use prediction_files::PredictionFiles;
