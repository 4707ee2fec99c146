//! The tests, as one binary so that wgpu is linked once. Those that need an adapter fail without one.

mod annotations;
mod cli;
mod cli_errors;
mod cut;
mod damage;
mod factors;
mod gradients;
mod image_files;
mod interruptions;
mod joint;
mod kernels;
mod learners;
mod loss_augmented;
mod mask_sets;
mod masks;
mod model_file;
mod pairing;
mod pascal;
mod results;
mod semi;
mod support;
mod tiling;
mod training;
mod weak_files;
mod weak_inference;
mod weak_training;
