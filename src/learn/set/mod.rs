//! The examples as training sees them: in memory a few at a time, and split for training, tuning and testing.

mod lru_cache;
mod pretrained;
mod sampler;
mod split;
mod store;
mod test_set;
mod training_set;

pub(crate) use sampler::Sampler;
pub(crate) use split::{HoldOut, Split};
pub(crate) use store::{Loaded, Piece, Store, Summary};
pub(crate) use test_set::{Estimate, TestSet};
pub(crate) use training_set::TrainingSet;
