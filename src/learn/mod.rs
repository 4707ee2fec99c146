//! Fitting a model to examples. `docs/training.md` describes the recipe.

mod augment;
mod progress;
mod run;
mod select;
mod semi;
mod set;
mod settings;
mod solver;
mod stages;
mod steps;
mod train;
mod trainer;
mod weak;

pub use progress::{Epoch, Progress, Round, Trained};
pub use settings::{DEFAULT_EPOCHS, Learner, Loss, Metric, Regularizer, Semi, Settings};
pub use solver::{Fit, Plane, Problem, Solver};
pub use train::{train, train_with_checkpoint};
pub use trainer::{Checkpoint, Trainer};

/// Its stream is fixed across platforms and versions of `rand`.
pub(crate) type Random = rand::rngs::Xoshiro256PlusPlus;
