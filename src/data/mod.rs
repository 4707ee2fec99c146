//! Images, labels and metrics in memory.

mod annotation;
mod classes;
mod distance;
mod example;
mod gaps;
mod image;
mod label_counts;
mod limits;
mod mask;
mod metrics;
mod objects;
mod pyramid;
mod rect;
mod resize;
mod units;
mod view;
mod warp;

pub use self::image::Image;
pub(crate) use self::image::{Alpha, Origin};
pub use annotation::Annotation;
pub(crate) use annotation::boxes_of;
pub(crate) use classes::{BACKGROUND_NAMES, ClassCounts, UNLABELLED_NAMES, hex, usual_colour};
pub use classes::{Classes, Code, ConfusionMatrix, MAX_CLASSES, NamedClass};
pub use example::{Example, Examples};
pub use label_counts::LabelCounts;
pub(crate) use limits::MAX_SCORES;
pub use limits::{MAX_CHANNELS, MAX_FILE_BYTES, MAX_PIXELS, MAX_VALUES};
pub(crate) use limits::{check_shape, check_size};
pub use mask::{BACKGROUND, FOREGROUND, Mask, VOID, check_labels};
pub(crate) use mask::{Runs, against_the_rest};
pub use metrics::{ClassEvaluation, ClassScore, Confusion, Evaluation, ImageScore};
pub(crate) use pyramid::Levels;
pub use pyramid::Pyramid;
pub use rect::Rect;
pub(crate) use resize::check_aspect;
pub(crate) use units::{Conversion, Depth, ImageSummary, SetImage, Units, common_units};
pub use view::View;
pub(crate) use view::{Resampling, Tint};
pub(crate) use warp::Warp;

// The documented paths of what `io` defines.
pub use crate::io::{
    Class, ClassChoice, Coding, ExampleFiles, LabelFiles, PredictionFiles, inspect, list_images, picture,
};
