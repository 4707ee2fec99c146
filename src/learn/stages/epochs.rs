//! The epochs after the warm start, by stochastic steps.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::learn::run::Run;
use crate::learn::select::Tuned;
use crate::learn::steps::{EPOCH_STEPS, Fitting, Hinge, Likelihood, TABLES};
use crate::learn::weak::Guide;
use crate::learn::{DEFAULT_EPOCHS, Epoch, Loss, Random};
use crate::{Backend, Model, Result};

/// Training stops after this many epochs without a lower held-out error.
const PATIENCE: usize = 5;

/// What takes the steps.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
enum Stepper<B: Backend> {
    Hinge(Hinge<B>),
    Likelihood(Likelihood),
}

impl<B: Backend> Stepper<B> {
    /// Runs one of some epochs, counted from 0, at a rate that falls over all of them. Returns its objective and model.
    fn epoch(&mut self, run: &Run<'_, '_, B>, epoch: usize, epochs: usize) -> Result<(f64, Model)> {
        let paces = |steps: usize| {
            let shares = (0..steps).map(move |step| (epoch * steps + step) as f64 / (epochs * steps) as f64);
            shares.map(|done| run.report_work(1.0 + done).map(|()| 1.0 - 0.9 * done as f32))
        };
        match self {
            Self::Hinge(hinge) => Ok((hinge.steps(run.trainer, run.set, paces(EPOCH_STEPS))?, hinge.averaged())),
            Self::Likelihood(fit) => {
                let mut fitting = Fitting::resume(run.trainer.backend, fit.clone())?;
                for pace in paces(TABLES) {
                    fitting.round(&run.set.train(), 0.3 * pace?)?;
                }
                *fit = fitting.fetch()?.wait()?;
                Ok((fitting.loss()?, fit.averaged()))
            }
        }
    }
}

/// The state between two epochs.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Epochs<B: Backend> {
    stepper: Stepper<B>,
    /// The epochs that have been run.
    done: usize,
    /// The model of least held-out error and its epoch, which is 0 for the warm start.
    best: (Tuned, usize),
    last: Tuned,
    /// The pixels to train on before the positive examples are found anew.
    fresh_pixels: usize,
}

impl<B: Backend> Epochs<B> {
    pub fn new(run: &Run<'_, '_, B>, warm: Tuned, fit: Likelihood) -> Self {
        let (settings, mut last) = (run.trainer.settings, warm.clone());
        let stepper = if settings.loss == Loss::Log {
            Stepper::Likelihood(fit)
        } else {
            // The hinge starts from the tuned model, which has taken its bias in.
            last.calibration.bias = 0;
            let rng = Random::seed_from_u64(settings.seed);
            Stepper::Hinge(Hinge::new(warm.model.clone(), run.set, fit.augmentation, settings.pairwise, rng))
        };
        Self { stepper, done: 0, best: (warm, 0), last, fresh_pixels: 0 }
    }

    /// Runs an epoch. If it is the last, returns its model, or an earlier one that clearly beats it.
    pub fn next(&mut self, run: &mut Run<'_, '_, B>) -> Result<Option<Tuned>> {
        let (trainer, settings) = (run.trainer, run.trainer.settings);
        let epochs = if run.is_short { 1 } else { settings.epochs.unwrap_or(DEFAULT_EPOCHS) };
        if let Stepper::Hinge(hinge) = &self.stepper {
            if self.fresh_pixels == 0 && run.set.latent_pixels() > 0 {
                run.set.relabel(trainer.backend, Guide::Model(&self.last.model))?;
                self.fresh_pixels = run.set.latent_pixels();
            }
            self.fresh_pixels = self.fresh_pixels.saturating_sub(EPOCH_STEPS * hinge.batch_pixels());
        }
        let (objective, model) = self.stepper.epoch(run, self.done, epochs)?;
        // The smoothing of several classes is searched for anew only once the hinge has set the size of the scores.
        let is_wide = model.classes.planes() > 1 && !run.is_short && (self.done == 0 || self.done + 1 == epochs);
        self.last = run.tune(&model, (!is_wide).then_some(self.last.calibration))?;
        self.done += 1;
        let epoch = Epoch { epoch: self.done, objective, held_out_iou: self.last.iou, duality_gap: None };
        run.history.epochs.push(epoch);
        run.report_epoch(epoch)?;
        if !trainer.tunes() || self.last.errors.pooled() < self.best.0.errors.pooled() {
            self.best = (self.last.clone(), self.done);
        }
        let (best, best_epoch) = &self.best;
        let has_stalled = settings.epochs.is_none() && self.done >= best_epoch + PATIENCE;
        let kept = if best.errors.clearly_beats(&self.last.errors) { best } else { &self.last };
        Ok((self.done == epochs || has_stalled).then(|| kept.clone()))
    }
}
