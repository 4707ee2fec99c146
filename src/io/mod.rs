//! Files: reading images and labels in the formats that users have, and writing results without losing anything.

mod annotations;
mod hub;
mod images;
mod masks;
mod output;
mod paths;
pub mod picture;
mod seal;
mod sets;
pub(crate) mod xml;

pub use hub::Hub;
pub(crate) use hub::{StoredFile, WEIGHTS_FILE};
pub use images::{CONTACT_SHEET, Entry, Page, Size, is_decoding, join_channel_files, list_images, npy};
pub use masks::{Class, Coding, Legend, Void};
pub use output::{Claim, check_writable, place_of, refuse_inputs, write_atomically};
pub use seal::{Seal, Writer};
pub use sets::{
    ExampleFiles, Inputs, Inspection, LabelFiles, Pair, PredictionFiles, evaluate_folders, inspect, list_inputs,
};
