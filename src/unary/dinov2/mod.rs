//! Pretrained features from DINOv2 (Oquab et al., 2023). A linear probe scores each patch, and the scores are
//! upsampled into extra planes of the image. The rest of the crate sees only those planes.

mod backbone;
mod encoder;
mod file;
pub(crate) mod logistic;
mod patch_cache;
mod patches;
mod positions;
mod probe;
mod upsampling;
mod weights;

pub use backbone::Backbone;
pub use encoder::{Encoder, MAX_PATCHES};
pub(crate) use patch_cache::PatchCache;
pub use patches::patch_count;
pub(crate) use patches::patches_of;
pub use probe::Probe;
pub(crate) use probe::{Exposure, log_odds};
pub(crate) use upsampling::{EXTRA_PLANES, MAX_CELLS, with_extra_planes};
pub use weights::{PATCH, Weights};
