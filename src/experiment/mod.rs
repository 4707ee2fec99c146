//! Generated data: the demo's scenes, and inputs for tests and benchmarks.

pub mod inputs;
pub mod scenes;
