//! What scores pixels, written once over a backend's operations.

mod dinov2;
mod filters;
mod mlp;
mod net;
mod scorer;

pub use dinov2::{Backbone, Encoder, MAX_PATCHES, PATCH, Probe, Weights, patch_count};
pub(crate) use dinov2::{
    EXTRA_PLANES, Exposure, MAX_CELLS, PatchCache, log_odds, logistic, patches_of, with_extra_planes,
};
pub use filters::{FeatureBank, FeatureKind, Input};
pub(crate) use filters::{LUMINANCE, MAX_LEVELS, Moments};
pub use mlp::Mlp;
pub use net::{Net, Standardiser, UnaryKind};
pub use scorer::Unary;
