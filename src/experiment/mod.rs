//! Generated data and measurements: the demo's scenes, the benchmarks, and the papers' experiments.

pub mod bench;
pub mod comparisons;
pub mod float64;
pub mod inputs;
pub mod landmarks;
pub mod outcome;
pub mod scenes;
pub mod semi;
pub mod semi_plot;
pub mod sets;
mod swept_hinge;
pub mod weaken;

pub use swept_hinge::swept_hinge;
