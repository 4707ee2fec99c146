//! Images, masks, the files that hold them, and metrics.

mod coding;
mod files;
mod image;
mod mask;
mod mask_file;
mod metrics;
pub mod npy;
mod output;
pub mod picture;
mod set;

pub use self::image::{Image, MAX_CHANNELS, MAX_PIXELS};
pub use coding::{Class, Coding, Void};
pub use files::{Entry, list_images};
pub use mask::{BACKGROUND, FOREGROUND, Mask, Rect, VOID, check_labels};
pub use metrics::{Confusion, Evaluation, ImageScore};
pub use output::{check_writable, write_atomically};
pub use set::{Example, evaluate_folders, load_examples, load_negatives};
