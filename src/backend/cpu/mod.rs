//! The native backend. Work is split into chunks of a fixed size, so results do not depend on the number of threads.

mod columns;
mod features;
mod grid;
mod lanes;
mod learning;
mod matrix;
mod mincut;
mod operations;
mod perceptron;
mod scratch;
mod tokens;
mod window;

/// The native backend: all cores, vector instructions chosen at run time, and an exact minimum cut.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;
