//! What every stage of training works on.

use serde::{Deserialize, Serialize};

use super::select::{Calibration, HeldOut, Tuned};
use super::set::{HoldOut, TrainingSet};
use super::stages::Choices;
use super::steps::FeatureSubset;
use super::{DEFAULT_EPOCHS, Epoch, Learner, Progress, Round, Trainer};
use crate::{Backend, Model, Result};

/// The rounds of the warm start. Each takes about as long as an epoch.
pub const WARM_START_ROUNDS: usize = 14;

/// What has been reported so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    pub epochs: Vec<Epoch>,
    pub rounds: Vec<Round>,
}

pub struct Run<'a, 's, B: Backend> {
    pub trainer: &'a Trainer<'a, B>,
    pub set: &'a mut TrainingSet<'s>,
    pub held_out: HeldOut<'a, B>,
    pub history: History,
    /// Whether this is the shorter run that tests a small set. It uses no unlabelled images, and records nothing.
    pub is_short: bool,
}

impl<'a, 's, B: Backend> Run<'a, 's, B> {
    pub fn new(
        trainer: &'a Trainer<'a, B>,
        set: &'a mut TrainingSet<'s>,
        choices: &Choices,
        is_short: bool,
    ) -> Result<Self> {
        // A net that reads only the extra planes cannot recognise an image, and each image has its planes from a probe
        // that has not seen it. So every image can judge that net.
        let judges_on_all = choices.subset == FeatureSubset::Extra && set.split.holds == HoldOut::Images;
        let pieces = if judges_on_all { set.split.sample_of_all(&set.store) } else { set.split.held.clone() };
        let held_out = HeldOut::new(trainer.backend, set, &pieces, &choices.fit.model.bank, trainer.settings)?;
        Ok(Self { trainer, set, held_out, history: History::default(), is_short })
    }

    /// Reports the share of the warm start that is done, or from 1 to 2, that of the epochs.
    pub fn report_work(&self, done: f64) -> Result<()> {
        let (settings, done) = (self.trainer.settings, if self.is_short { 0.0 } else { done });
        let epochs = settings.epochs.filter(|_| settings.learner == Learner::Subgradient).unwrap_or(DEFAULT_EPOCHS);
        let warm_share = WARM_START_ROUNDS as f64 / (WARM_START_ROUNDS + epochs) as f64;
        self.trainer.report(match done - 1.0 {
            ..0.0 => Progress::WarmStart(warm_share * done),
            done => Progress::Epochs(warm_share + (1.0 - warm_share) * done),
        })
    }

    pub fn report_epoch(&self, epoch: Epoch) -> Result<()> {
        if self.is_short { Ok(()) } else { self.trainer.report(Progress::Epoch(epoch)) }
    }

    /// Tunes a model that the hinge has fitted, unless it is to stay as it has been learned.
    pub fn tune(&self, model: &Model, start: Option<Calibration>) -> Result<Tuned> {
        let (held_out, store) = (&self.held_out, &self.set.store);
        if self.trainer.tunes() { held_out.tune(store, model, start) } else { held_out.judge(store, model) }
    }
}
