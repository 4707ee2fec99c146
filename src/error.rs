//! The one error type of the crate.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// What went wrong, worded for the person who has to fix it.
///
/// A message names an option as `` `name=value` `` or as ``the option `name` ``, so that an interface can put in its
/// own spelling.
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
    /// Options that do not go with each other, or with the kind of files that they are given for.
    #[error("{0}")]
    Usage(String),
    /// A setting is out of its range.
    #[error("the option `{name}` must be {expected}, but is {}", *value as f32)]
    Setting {
        /// The name of its field.
        name: &'static str,
        /// What it is.
        value: f64,
        /// What it may be.
        expected: &'static str,
    },
    /// Training has failed, but its work so far is not lost.
    #[error("{cause}; {} is kept, so add `resume=true` to go on", checkpoint.display())]
    Interrupted {
        /// Why it failed.
        cause: Box<Error>,
        /// The file to go on from.
        checkpoint: PathBuf,
    },
    /// An observer has ended the work.
    #[error("the work was cancelled")]
    Cancelled,
}

/// The result of every fallible call in the crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error about `path`.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Fails with [`Error::Usage`] if options are wrongly combined.
    pub fn usage_if(is_wrong: bool, message: &str) -> Result<()> {
        if is_wrong { Err(Self::Usage(message.into())) } else { Ok(()) }
    }

    /// Fails with [`Error::Setting`] unless a setting is in its range.
    pub(crate) fn check_range(name: &'static str, value: f64, is_in_range: bool, expected: &'static str) -> Result<()> {
        if is_in_range { Ok(()) } else { Err(Self::Setting { name, value, expected }) }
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
