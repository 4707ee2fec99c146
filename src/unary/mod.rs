//! What scores pixels, written once over a backend's operations.

mod dinov2;
mod filters;
mod mlp;
mod net;
mod preprocessor;
mod scorer;

pub use dinov2::{Backbone, Encoder, PATCH, Probe, Weights};
pub(crate) use dinov2::{Exposure, LabelledImage, MAX_PATCHES, PatchFeatures, Probes, patch_count};
pub use filters::{FeatureBank, FeatureKind, Input};
pub(crate) use filters::{MAX_LEVELS, Moments, oriented_gradients};
pub use mlp::Mlp;
pub(crate) use net::Standardiser;
pub use net::{Net, UnaryKind};
pub(crate) use preprocessor::Preprocessor;
pub use scorer::Unary;
