//! The tests, as one binary so that wgpu is linked once. Those that need an adapter fail without one.

mod cli;
mod cli_errors;
mod cut;
mod factors;
mod gradients;
mod joint;
mod kernels;
mod learners;
mod loss_augmented;
mod masks;
mod model_file;
mod pascal;
mod semi;
mod support;
mod tiling;
mod training;
mod weak_files;
mod weak_inference;
mod weak_training;
