//! Inference: the labelling that a model scores highest, and the messages of single factors.

mod batch;
mod cardinality;
mod field;
mod joint;
mod messages;
mod potentials;
mod predict;
mod tiled_cut;

pub use crate::loss::Margin;
pub use batch::Outputs;
pub use cardinality::{cardinality_messages, check_potential};
pub use field::{Field, contrasts_of, stack};
pub use joint::{Count, Distance, Joint, JointLabels};
pub use messages::{pascal_labels, pascal_messages, pascal_messages_into};
pub use potentials::field_of;
pub(crate) use potentials::field_with;
pub(crate) use predict::predict_parts;
pub use predict::{Prediction, Predictor, predict, predict_in_tiles};
