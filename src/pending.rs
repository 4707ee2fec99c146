//! Answers that a device has been asked for.

use crate::Result;

/// A value that is on its way from a backend. The host can queue more work before it waits, and one wait serves every
/// value that was asked for before it.
#[must_use]
pub struct Pending<'a, T>(Box<dyn FnOnce() -> Result<T> + Send + 'a>);

impl<'a, T: 'a> Pending<'a, T> {
    /// A value that `wait` will give.
    pub fn new(wait: impl FnOnce() -> Result<T> + Send + 'a) -> Self {
        Self(Box::new(wait))
    }

    /// A value that is there already.
    pub fn ready(value: T) -> Self
    where
        T: Send,
    {
        Self::new(|| Ok(value))
    }

    /// Waits for the value.
    pub fn wait(self) -> Result<T> {
        (self.0)()
    }

    /// What `change` makes of the value, once it has come.
    pub fn map<U: 'a>(self, change: impl FnOnce(T) -> U + Send + 'a) -> Pending<'a, U> {
        Pending::new(|| self.wait().map(change))
    }

    /// Both values.
    pub fn zip<U: 'a>(self, other: Pending<'a, U>) -> Pending<'a, (T, U)> {
        Pending::new(|| Ok((self.wait()?, other.wait()?)))
    }
}
