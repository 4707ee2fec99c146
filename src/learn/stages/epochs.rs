//! The epochs after the warm start, by stochastic steps.

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::backend::Backend;
use crate::learn::augment::Augmentation;
use crate::learn::select::{Calibration, Tuned};
use crate::learn::set::TrainingSet;
use crate::learn::steps::{Fitting, Hinge, Likelihood};
use crate::learn::trainer::Run;
use crate::learn::weak::Guide;
use crate::learn::{DEFAULT_EPOCHS, Epoch, Loss, Metric, Progress, Random, Settings};
use crate::model::Model;
use crate::{Pending, Result};

/// Training stops after this many epochs without a better held-out score.
const PATIENCE: usize = 5;
/// The hinge steps in an epoch.
const EPOCH_STEPS: usize = 24;
/// The tables of sampled pixels in an epoch of the log loss.
const EPOCH_TABLES: usize = 2;

/// What takes the steps.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
enum Stepper<B: Backend> {
    Hinge(Hinge<B>),
    Likelihood(Likelihood),
}

impl<B: Backend> Stepper<B> {
    /// Runs an epoch that takes the whole run from `start` to `end` of its length. Returns its objective and model.
    fn epoch(
        &mut self,
        backend: &B,
        set: &TrainingSet<'_>,
        [start, end]: [f64; 2],
        progress: &dyn Fn(f64),
    ) -> Result<(f64, Model)> {
        let schedule = |steps: usize| {
            let shares = (0..steps).map(move |step| start + (end - start) * step as f64 / steps as f64);
            shares.inspect(|&done| progress(done)).map(|done| 1.0 - 0.9 * done as f32)
        };
        match self {
            Self::Hinge(hinge) => Ok((hinge.steps(backend, set, schedule(EPOCH_STEPS))?, hinge.averaged())),
            Self::Likelihood(likelihood) => {
                let mut fitting = Fitting::resume(backend, likelihood.clone())?;
                let round = |pace: f32| {
                    fitting.round(&set.train(), 0.3 * pace)?;
                    fitting.error(None, Metric::Likelihood)
                };
                let losses = schedule(EPOCH_TABLES).map(round).collect::<Result<Vec<_>>>()?;
                *likelihood = fitting.fetch()?.wait()?;
                let total = losses.into_iter().map(Pending::wait).sum::<Result<f64>>()?;
                Ok((total / EPOCH_TABLES as f64, likelihood.averaged()))
            }
        }
    }
}

/// The state between two epochs.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Epochs<B: Backend> {
    stepper: Stepper<B>,
    augmentation: Augmentation,
    /// The epochs that have been run.
    done: usize,
    calibration: Calibration,
    best: Option<(usize, Tuned)>,
    last: Model,
    /// The pixels to train on before the positive examples are found anew.
    fresh_pixels: usize,
}

impl<B: Backend> Epochs<B> {
    pub fn new(
        set: &TrainingSet<'_>,
        (warm, likelihood): (Tuned, Likelihood),
        settings: &Settings,
        rng: Random,
    ) -> Self {
        let augmentation = likelihood.augmentation;
        let (stepper, calibration) = match settings.loss {
            Loss::Log => (Stepper::Likelihood(likelihood), warm.calibration),
            _ => {
                let hinge = Hinge::new(warm.model.clone(), set, augmentation, settings.pairwise, rng);
                (Stepper::Hinge(hinge), warm.calibration.without_bias())
            }
        };
        // On scribbles nearly all labels are the model's own, and it can drift. So there the warm start competes too.
        let best = (set.latent_pixels() > 0 && !set.store.has_positives()).then(|| (0, warm.clone()));
        Self { stepper, augmentation, done: 0, calibration, best, last: warm.model, fresh_pixels: 0 }
    }

    /// Returns the model of the best epoch. Progress is the share of the epochs that is done, and each that ends.
    pub fn run(mut self, set: &mut TrainingSet<'_>, run: &Run<'_, B>) -> Result<(Tuned, Augmentation)> {
        let Run { held_out, settings, journal, progress, .. } = *run;
        let (backend, epochs) = (held_out.backend, settings.epochs.unwrap_or(DEFAULT_EPOCHS));
        if let Stepper::Hinge(hinge) = &mut self.stepper {
            hinge.restore(backend, set)?;
        }
        for epoch in self.done + 1..=epochs {
            journal.keep(Phase::Fit, &set.store, &self)?;
            if let Stepper::Hinge(hinge) = &self.stepper {
                // Positive examples are found anew once about as many pixels have been trained on as they have.
                if self.fresh_pixels == 0 && set.latent_pixels() > 0 {
                    set.relabel(backend, Guide::Model(&self.last))?;
                    self.fresh_pixels = set.latent_pixels();
                }
                self.fresh_pixels = self.fresh_pixels.saturating_sub(EPOCH_STEPS * hinge.batch_pixels());
            }
            let span = [epoch - 1, epoch].map(|count| count as f64 / epochs as f64);
            let (objective, model) =
                self.stepper.epoch(backend, set, span, &|done| progress(Progress::Epochs(done)))?;
            let tuned = held_out.tune(&set.store, &model, Some(self.calibration))?;
            progress(Progress::Epoch(Epoch { epoch, objective, held_out_iou: Some(tuned.iou), duality_gap: None }));
            (self.done, self.calibration, self.last) = (epoch, tuned.calibration, tuned.model.clone());
            match &self.best {
                Some((best_epoch, best)) if best.score >= tuned.score => {
                    if settings.epochs.is_none() && epoch - best_epoch >= PATIENCE {
                        break;
                    }
                }
                _ => self.best = Some((epoch, tuned)),
            }
        }
        Ok((self.best.expect("there is at least one epoch").1, self.augmentation))
    }
}
