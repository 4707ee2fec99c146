//! Finding and decoding image files.

mod channel_files;
mod decode;
mod entry;
mod from_raster;
mod listing;
pub mod npy;
mod raster;
pub(crate) mod tiff;

pub(crate) use channel_files::{join_channel_files, join_named};
pub(crate) use decode::decode;
pub use decode::is_decoding;
pub use entry::{Entry, Page};
pub use listing::list_images;
pub(crate) use listing::{CONTACT_SHEET, list_reachable, pictures, walk};
pub(crate) use raster::{Colour, Decoded, Purpose, Raster, Samples, grey, is_grey};
