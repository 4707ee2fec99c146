//! Fitting a model to examples. `docs/training.md` describes the recipe.

mod augment;
mod select;
mod semi;
mod set;
mod settings;
mod solver;
mod stages;
mod steps;
mod trainer;
mod weak;

pub use semi::Round;
pub use settings::{DEFAULT_EPOCHS, Learner, Loss, Metric, Regularizer, Semi, Settings};
pub use solver::{Fit, Plane, Problem, Solver};
pub use stages::Checkpoint;
pub use steps::{Subgradient, add_hinge_gradient, subgradient};
pub use trainer::{Epoch, Progress, Trained, train, train_with_checkpoint};

/// Its stream is fixed across platforms and versions of `rand`.
type Random = rand::rngs::Xoshiro256PlusPlus;
