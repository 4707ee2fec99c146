//! Files: reading images and labels in the formats that users have, and writing results without losing anything.

mod annotations;
mod classes;
mod hub;
mod images;
mod legend;
mod masks;
mod output;
mod paths;
pub mod picture;
mod results;
mod seal;
mod sets;
pub(crate) mod xml;

pub use classes::ClassChoice;
pub use hub::Hub;
pub(crate) use hub::{StoredFile, WEIGHTS_FILE};
pub(crate) use images::{CONTACT_SHEET, join_channel_files};
pub use images::{Entry, Page, is_decoding, list_images, npy};
#[cfg(feature = "reports")]
pub(crate) use legend::shown_colour;
pub use masks::{Class, Coding, Void};
pub(crate) use output::place_of;
#[doc(hidden)]
pub use output::{Claim, check_writable, refuse_inputs, write_atomically};
pub use seal::{Seal, Writer};
pub(crate) use sets::list_inputs;
pub use sets::{ClassSummary, ExampleFiles, Inspection, LabelFiles, Pair, PredictionFiles, inspect};
