//! The HTML pages of training and evaluation.

mod classes;
mod page;
mod training;

pub(crate) use page::Page;
pub(crate) use training::write_training_page;
