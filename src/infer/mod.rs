//! Inference: the labelling that a model scores highest, and the messages of single factors.

mod batch;
mod cardinality;
mod field;
mod joint;
mod messages;
mod potentials;
mod potts;
mod predict;
mod prediction;
mod segmenter;
mod tiled_cut;

pub use batch::Outputs;
pub use cardinality::{cardinality_messages, check_potential};
pub(crate) use field::contrasts_of;
pub use field::{Field, stack};
pub use joint::Distance;
#[doc(hidden)]
pub use joint::{Count, Joint};
pub use messages::{pascal_labels, pascal_messages, pascal_messages_into};
pub use potentials::field_of;
pub(crate) use potentials::{field_with, margins_of, scores_of};
#[doc(hidden)]
pub use potts::{Cutter, Labelling, Potts};
pub(crate) use predict::predict_parts;
pub use predict::{Predictor, predict, predict_in_tiles};
pub use prediction::Prediction;
pub use segmenter::Segmenter;

pub use crate::loss::{Margin, Violation};
