//! Generated data and measurements: the demo's scenes, inputs for the factor, and the benchmarks.

pub mod bench;
pub mod float64;
pub mod inputs;
pub mod scenes;
