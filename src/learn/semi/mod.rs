//! Learning from unlabelled images (Li & Zemel, 2014).

mod common_grid;
mod joint_problem;
mod label_statistics;
mod neighbours;
mod pseudo_labels;
mod rounds;
mod votes;

pub(crate) use rounds::Rounds;
