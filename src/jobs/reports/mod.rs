//! The HTML pages of training and evaluation.

mod page;
mod training;

pub(crate) use page::Page;
pub(crate) use training::write_training_page;
