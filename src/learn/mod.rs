//! Fitting a model to examples. `docs/training.md` describes the recipe.

mod adam;
mod augment;
mod brightness;
mod crops;
mod held_out;
mod hinge;
mod likelihood;
mod sampler;
mod settings;
mod split;
mod store;
mod table;
mod trainer;
mod warm_start;
mod warp;

pub use hinge::{Subgradient, subgradient};
pub use settings::{DEFAULT_EPOCHS, Loss, Metric, Settings};
pub use trainer::{Epoch, Progress, Trained, train};

/// Its stream is fixed across platforms and versions of `rand`.
type Random = rand::rngs::Xoshiro256PlusPlus;
