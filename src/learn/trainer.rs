//! All that a caller chooses for a run of training.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Progress, Settings};
use crate::loss::Margin;
use crate::{Backend, Error, Result};

/// Where training keeps its state.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// The file. It is replaced as training goes on, and is left for the caller to remove once the model is safe.
    pub path: PathBuf,
    /// Whether to go on from the file, if there is one.
    pub resume: bool,
}

pub(crate) type SharedMargin<B> = Arc<dyn Margin<B> + Send + Sync>;

/// Trains a model, with more choices than [`train`](crate::train) has.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use holseg::{Cpu, Error, Settings, Trainer, experiment::scenes::scene};
///
/// let settings = Settings::default();
/// let trainer = Trainer::new(&Cpu, &settings).with_observer(&|_progress| ControlFlow::Break(()));
/// assert!(matches!(trainer.train(&[scene(32, 0)]), Err(Error::Cancelled)));
/// ```
pub struct Trainer<'a, B: Backend> {
    pub(crate) backend: &'a B,
    pub(crate) settings: &'a Settings,
    pub(crate) checkpoint: Option<&'a Checkpoint>,
    pub(crate) margin: Option<SharedMargin<B>>,
    pub(crate) margin_type: &'static str,
    observer: &'a dyn Fn(Progress) -> ControlFlow<()>,
}

impl<'a, B: Backend> Trainer<'a, B> {
    /// A trainer that saves no checkpoint and reports nothing.
    pub fn new(backend: &'a B, settings: &'a Settings) -> Self {
        let observer = &|_| ControlFlow::Continue(());
        Self { backend, settings, checkpoint: None, margin: None, margin_type: "", observer }
    }

    /// Saves the state before each stage and epoch. A run that goes on from it gives the same model as an unbroken one.
    pub fn with_checkpoint(self, checkpoint: Option<&'a Checkpoint>) -> Self {
        Self { checkpoint, ..self }
    }

    /// Trains on masks under a loss of your own. Unless [`Settings::tune_for`] names a metric, the model is that of the
    /// last epoch, with the threshold and smoothing that this loss has learned. A checkpoint knows the margin's type but
    /// not its values, so do not resume after changing those.
    pub fn with_margin(self, margin: impl Margin<B> + Send + Sync + 'static) -> Self {
        Self { margin_type: std::any::type_name_of_val(&margin), margin: Some(Arc::new(margin)), ..self }
    }

    /// Reports progress. If the observer breaks, training ends with [`Error::Cancelled`].
    pub fn with_observer(self, observer: &'a dyn Fn(Progress) -> ControlFlow<()>) -> Self {
        Self { observer, ..self }
    }

    pub(crate) fn report(&self, progress: Progress) -> Result<()> {
        (self.observer)(progress).continue_value().ok_or(Error::Cancelled)
    }

    /// Whether held-out data sets the threshold and the smoothing, and chooses the epoch.
    pub(crate) fn tunes(&self) -> bool {
        self.margin.is_none() || self.settings.tune_for.is_some()
    }
}
