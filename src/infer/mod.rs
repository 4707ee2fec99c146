//! Prediction, and the search for the labelling that most violates the margin under each loss.

mod field;
mod hamming;
mod messages;
mod pascal;
mod predict;
pub mod reference;
mod rewards;
mod tiled_cut;

pub use field::{Field, Margin, Violation, stack};
pub use hamming::Hamming;
pub use messages::{cardinality_messages, check_potential, pascal_labels, pascal_messages, pascal_messages_into};
pub use pascal::Pascal;
pub use predict::{Prediction, predict, predict_in_tiles};
