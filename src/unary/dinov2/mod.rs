//! Pretrained features from DINOv2 (Oquab et al., 2023). A linear probe scores each patch, and the scores are
//! upsampled into extra planes of the image. The rest of the crate sees only those planes.

mod backbone;
mod cross_fitting;
mod encoder;
mod file;
mod logistic;
mod patch_cache;
mod patches;
mod positions;
mod probe;
mod upsampling;
mod weights;

pub use backbone::Backbone;
pub(crate) use cross_fitting::{LabelledImage, PatchFeatures, Probes};
pub use encoder::Encoder;
pub(crate) use encoder::MAX_PATCHES;
pub(crate) use patches::{patch_count, patches_of};
pub(crate) use probe::Exposure;
pub use probe::Probe;
pub(crate) use upsampling::{extra_planes, with_extra_planes};
pub use weights::{PATCH, Weights};
