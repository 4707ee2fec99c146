//! Fitting a model to examples. `docs/training.md` describes the recipe.

mod augment;
mod batch;
mod brightness;
mod checkpoint;
mod crops;
mod cutting_plane;
mod descent;
mod epochs;
mod guess;
mod held_out;
mod hinge;
mod interval;
mod latent;
mod likelihood;
mod linear;
mod logistic;
mod objective;
mod optimiser;
mod passes;
mod pretrained;
mod problem;
mod recent;
mod relabel;
mod sampler;
mod semi;
mod settings;
mod shelf;
mod split;
mod store;
mod table;
mod test_set;
mod trainer;
mod training_set;
mod warm_start;
mod working_set;

pub use checkpoint::Checkpoint;
pub use hinge::{Subgradient, add_hinge_gradient, subgradient};
pub use objective::{Evaluation, LogLoss, Objective, StructuredHinge};
pub use problem::{Fit, Plane, Problem, Solver};
pub use semi::Round;
pub use settings::{DEFAULT_EPOCHS, Learner, Loss, Metric, Regularizer, Semi, Settings};
pub use trainer::{Epoch, Progress, Trained, train, train_with_checkpoint};

/// Its stream is fixed across platforms and versions of `rand`.
type Random = rand::rngs::Xoshiro256PlusPlus;
