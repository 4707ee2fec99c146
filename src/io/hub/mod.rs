//! Weights from the Hugging Face Hub, through the cache that its Python client also uses.

mod cache;
#[cfg(feature = "download")]
mod download;
mod settings;
mod stored;

pub use settings::Hub;
pub(crate) use settings::WEIGHTS_FILE;
pub(crate) use stored::StoredFile;
