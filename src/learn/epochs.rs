//! The epochs after the warm start, by stochastic steps.

use super::held_out::{HeldOut, Tuned};
use super::hinge::Hinge;
use super::likelihood::Likelihood;
use super::relabel::Guide;
use super::training_set::TrainingSet;
use super::{DEFAULT_EPOCHS, Epoch, Loss, Metric, Progress, Random, Settings};
use crate::Result;
use crate::backend::Backend;
use crate::model::Model;

/// Training stops after this many epochs without a better held-out score.
const PATIENCE: usize = 5;
/// The hinge steps in an epoch.
const EPOCH_STEPS: usize = 24;
/// The tables of sampled pixels in an epoch of the log loss.
const EPOCH_TABLES: usize = 2;

/// What takes the steps.
enum Stepper<B: Backend> {
    Hinge(Hinge<B>),
    Likelihood(Likelihood<B>),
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
            Self::Hinge(hinge) => {
                let total = schedule(EPOCH_STEPS).map(|pace| hinge.step(backend, set, pace)).sum::<Result<f64>>()?;
                Ok((total / EPOCH_STEPS as f64, hinge.averaged()))
            }
            Self::Likelihood(likelihood) => {
                let round = |pace: f32| {
                    let table = likelihood.round(backend, &set.train(), 0.3 * pace)?;
                    table.error(backend, &likelihood.model, Metric::Likelihood)
                };
                let total = schedule(EPOCH_TABLES).map(round).sum::<Result<f64>>()?;
                Ok((total / EPOCH_TABLES as f64, likelihood.averaged()))
            }
        }
    }
}

/// Returns the model of the best epoch. `progress` hears the share of the epochs that is done, and each that ends.
pub fn run_epochs<B: Backend>(
    set: &mut TrainingSet<'_>,
    held_out: &HeldOut<'_, B>,
    (warm, likelihood): (Tuned, Likelihood<B>),
    settings: &Settings,
    rng: Random,
    progress: &dyn Fn(Progress),
) -> Result<Tuned> {
    let (backend, epochs) = (held_out.backend, settings.epochs.unwrap_or(DEFAULT_EPOCHS));
    let (mut stepper, mut knobs) = match settings.loss {
        Loss::Log => (Stepper::Likelihood(likelihood), warm.knobs),
        _ => {
            let hinge = Hinge::new(warm.model.clone(), set, likelihood.augmentation, settings.pairwise, rng);
            (Stepper::Hinge(hinge), warm.knobs.without_bias())
        }
    };
    // On scribbles nearly all labels are the model's own, and it can drift. So there the warm start competes too.
    let mut best = (set.latent_pixels() > 0 && !set.store.has_positives()).then(|| (0, warm.clone()));
    let (mut last, mut fresh_pixels) = (warm.model, 0);
    for epoch in 1..=epochs {
        if let Stepper::Hinge(hinge) = &stepper {
            // Positive examples are found anew once about as many pixels have been trained on as they have.
            if fresh_pixels == 0 && set.latent_pixels() > 0 {
                set.relabel(backend, Guide::Model(&last))?;
                fresh_pixels = set.latent_pixels();
            }
            fresh_pixels = fresh_pixels.saturating_sub(EPOCH_STEPS * hinge.batch_pixels());
        }
        let span = [epoch - 1, epoch].map(|count| count as f64 / epochs as f64);
        let (objective, model) = stepper.epoch(backend, set, span, &|done| progress(Progress::Epochs(done)))?;
        let tuned = held_out.tune(&set.store, &model, Some(knobs))?;
        progress(Progress::Epoch(Epoch { epoch, objective, held_out_iou: Some(tuned.iou), duality_gap: None }));
        (knobs, last) = (tuned.knobs, tuned.model.clone());
        match &best {
            Some((best_epoch, best)) if best.score >= tuned.score => {
                if settings.epochs.is_none() && epoch - best_epoch >= PATIENCE {
                    break;
                }
            }
            _ => best = Some((epoch, tuned)),
        }
    }
    Ok(best.expect("there is at least one epoch").1)
}
