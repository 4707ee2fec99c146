//! Prediction, and the search for the labelling that most violates the margin under each loss.

mod cells;
mod count;
mod decomposition;
mod field;
mod filling;
mod fullness;
mod hamming;
mod host_field;
mod joint;
mod joint_cut;
mod lbc;
mod messages;
mod monotone;
mod pascal;
mod paths;
mod predict;
pub mod reference;
mod rewards;
mod tiled_cut;
mod zero_one;

pub use count::Count;
pub use decomposition::JointLabels;
pub use field::{Field, Margin, Violation, stack};
pub use fullness::Fullness;
pub use hamming::Hamming;
pub use joint::{Distance, Joint};
pub use lbc::Lbc;
pub use messages::{cardinality_messages, check_potential, pascal_labels, pascal_messages, pascal_messages_into};
pub use pascal::Pascal;
pub use paths::{Paths, UNKNOWN};
pub(crate) use predict::field_with;
pub use predict::{Prediction, field_of, predict, predict_in_tiles};
pub use zero_one::ZeroOne;
