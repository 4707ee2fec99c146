//! The one error type of the crate.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// What went wrong, worded for the person who has to fix it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder cannot be read, written or understood.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// Data or settings that cannot be used as they are.
    #[error("{0}")]
    Invalid(String),
    /// There is no adapter, or the device refused or lost the work.
    #[error("{0}")]
    Gpu(String),
    /// The device has no room for the work. It is still usable.
    #[error("{0}")]
    OutOfMemory(String),
    /// Options that do not go with the kind of files that they are given for.
    #[error("{0}")]
    Usage(String),
}

/// The result of every fallible call in the crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error about `path`.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Adds the image that an error in a label's file concerns.
    pub(crate) fn about(self, image: impl Display) -> Self {
        match self {
            Self::File { path, cause } => Self::File { path, cause: format!("{cause} (for {image})") },
            other => other,
        }
    }
}

/// The first of some values, for a message.
pub(crate) fn list<T: std::fmt::Display>(values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> String {
    const SHOWN: usize = 24;
    let values = values.into_iter();
    let (count, shown) =
        (values.len(), values.take(SHOWN).map(|value| value.to_string()).collect::<Vec<_>>().join(", "));
    if count > SHOWN { format!("{shown} and {} more", count - SHOWN) } else { shown }
}

/// Names the file that a foreign error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::file(path, cause))
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
