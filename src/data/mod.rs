//! Images, their labels, the files that hold them, and metrics.

mod annotation;
mod coding;
mod distance;
mod evaluate;
mod files;
mod image;
mod image_file;
mod mask;
mod mask_file;
mod metrics;
pub mod npy;
mod output;
pub mod picture;
mod pyramid;
mod rect;
mod resize;
mod set;
mod set_files;
mod trimap;
mod voc;

pub use self::image::{Image, MAX_CHANNELS, MAX_PIXELS};
pub use annotation::Annotation;
pub use coding::{Class, Coding, Legend, Void};
pub use evaluate::evaluate_folders;
pub use files::{Entry, list_images};
pub use mask::{BACKGROUND, FOREGROUND, Mask, VOID, check_labels};
pub use metrics::{Confusion, Evaluation, ImageScore};
pub use output::{check_writable, refuse_inputs, write_atomically};
pub use pyramid::{Pyramid, Source};
pub use rect::Rect;
pub use set::{Example, Examples};
pub use set_files::{ExampleFiles, LabelFiles};
