//! The examples as training sees them: in memory a few at a time, and split for training, tuning and testing.

mod lru_cache;
mod sampler;
mod split;
mod store;
mod summary;
mod training_set;

pub(crate) use sampler::Sampler;
pub(crate) use split::{HoldOut, PARTS, Split, parts_of, pieces, sparing_rare_classes, stratified, with_foreground};
pub(crate) use store::{MIN_IN_MEMORY, Store};
pub(crate) use summary::{Loaded, Piece, Summary, counts_of, examples_of};
pub(crate) use training_set::TrainingSet;
