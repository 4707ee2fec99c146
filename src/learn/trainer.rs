//! The learning loop, written once for every backend.

use rand::SeedableRng;
use serde::Serialize;

use super::crops::Crops;
use super::held_out::{HeldOut, Tuned};
use super::hinge::Hinge;
use super::likelihood::Likelihood;
use super::sampler::Sampler;
use super::split::{Holds, Split};
use super::store::{Store, Summary};
use super::warm_start::warm_start;
use super::{DEFAULT_EPOCHS, Loss, Metric, Random, Settings};
use crate::Result;
use crate::backend::Backend;
use crate::data::Examples;
use crate::error::ensure;
use crate::infer::{Hamming, Margin, Pascal};
use crate::model::{Bank, Input, Model};

/// Training stops after this many epochs without a better held-out score.
const PATIENCE: usize = 5;
/// The hinge steps in an epoch, and the most pixels in one.
const EPOCH_STEPS: usize = 24;
const BATCH_PIXELS: usize = 1 << 17;
/// The tables of sampled pixels in an epoch of the log loss.
const EPOCH_TABLES: usize = 2;
/// The warm start takes about as long as this many epochs.
const WARM_START_EPOCHS: f64 = 14.0;

/// How far training has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Every example is being read once, and this share of them is done.
    Reading(f64),
    /// The warm start is running, and about this share of all the work is done.
    WarmStart(f64),
    /// The epochs are running, and about this share of all the work is done.
    Epochs(f64),
    /// An epoch has ended.
    Epoch(Epoch),
}

/// The record of one epoch.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Epoch {
    /// Its number, from 1.
    pub epoch: usize,
    /// The mean loss of its steps, for each pixel.
    pub objective: f64,
    /// The pooled IoU on held-out data after it.
    pub held_out_iou: Option<f64>,
}

/// A model and how it came about.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model of the best epoch.
    pub model: Model,
    /// Its pooled IoU on held-out data, unless there was too little to hold any out.
    pub held_out_iou: Option<f64>,
    /// Every epoch that was run.
    pub history: Vec<Epoch>,
}

/// Checks the examples and fits the scaling of their channels.
fn bank_for(summaries: &[Summary], settings: &Settings) -> Result<Bank> {
    ensure!(
        summaries.iter().any(|summary| summary.whole.sides.foreground > 0),
        "no mask holds any foreground, so there is nothing to learn"
    );
    let widest = summaries.iter().max_by_key(|summary| summary.moments.channels()).expect("an example with foreground");
    let channels = widest.moments.channels();
    for summary in summaries {
        let found = summary.moments.channels();
        ensure!(
            found == channels || (found, channels) == (1, 3),
            "{} has {found} channels but {} has {channels}",
            summary.name,
            widest.name
        );
    }
    let mut sides: Vec<usize> =
        summaries.iter().map(|summary| summary.whole.rect).map(|rect| rect.width.min(rect.height)).collect();
    sides.sort_unstable();
    let input = Input::fit(&summaries.iter().map(|summary| &summary.moments).collect::<Vec<_>>());
    Ok(Bank::new(settings.features, input, sides[sides.len() / 2]))
}

/// What takes the steps after the warm start.
enum Learner<'a, B: Backend> {
    Hinge(Hinge<'a, B>),
    Likelihood(Likelihood<B>, &'a Sampler<'a>),
}

impl<B: Backend> Learner<'_, B> {
    /// Runs an epoch that takes the whole run from `start` to `end` of its length. Returns its objective and model.
    fn epoch(&mut self, backend: &B, [start, end]: [f64; 2], progress: &dyn Fn(f64)) -> Result<(f64, Model)> {
        let schedule = |steps: usize| {
            let shares = (0..steps).map(move |step| start + (end - start) * step as f64 / steps as f64);
            shares.inspect(|&done| progress(done)).map(|done| 1.0 - 0.9 * done as f32)
        };
        match self {
            Self::Hinge(hinge) => {
                let total = schedule(EPOCH_STEPS).map(|pace| hinge.step(backend, pace)).sum::<Result<f64>>()?;
                Ok((total / EPOCH_STEPS as f64, hinge.averaged()))
            }
            Self::Likelihood(likelihood, sampler) => {
                let round = |pace: f32| {
                    likelihood.round(backend, sampler, 0.3 * pace)?.error(
                        backend,
                        &likelihood.model,
                        Metric::Likelihood,
                    )
                };
                let total = schedule(EPOCH_TABLES).map(round).sum::<Result<f64>>()?;
                Ok((total / EPOCH_TABLES as f64, likelihood.averaged()))
            }
        }
    }
}

/// Learns a segmenter. The same examples and settings give the same model on one backend.
pub fn train<B: Backend>(
    backend: &B,
    examples: &(impl Examples + ?Sized),
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Trained> {
    ensure!(settings.epochs != Some(0), "the number of epochs must be at least 1");
    let store = Store::new(examples, settings.scale, &|done| progress(Progress::Reading(done)))?;
    let bank = bank_for(&store.summaries, settings)?;
    let mut rng = Random::seed_from_u64(settings.seed);
    let split = Split::new(&store, &mut rng);
    let (sampler, held) = (Sampler::new(&store, &split.train, split.hidden()), Sampler::new(&store, &split.held, &[]));
    let epochs = settings.epochs.unwrap_or(DEFAULT_EPOCHS);
    let warm_share = WARM_START_EPOCHS / (WARM_START_EPOCHS + epochs as f64);
    let (model, likelihood) = warm_start(backend, [&sampler, &held], split.holds, bank, settings, &|done| {
        progress(Progress::WarmStart(warm_share * done))
    })?;

    let held_out = HeldOut::new(backend, &store, &split.held, settings.metric(), settings.pairwise)?;
    let margin: Option<Box<dyn Margin<B>>> = match settings.loss {
        Loss::Pascal => Some(Box::new(Pascal::default())),
        Loss::Hamming => Some(Box::new(Hamming::default())),
        Loss::Log => None,
    };
    let warm = held_out.tune(&model, None)?;
    let (mut learner, mut knobs) = match margin {
        Some(margin) => {
            let known = sampler.sides().known();
            let batch_pixels = (known / 8).clamp(known.min(4096), BATCH_PIXELS);
            let crops = Crops::new(&sampler, likelihood.augmentation, batch_pixels, rng);

            (Learner::Hinge(Hinge::new(warm.model, margin, crops, settings.pairwise)), warm.knobs.without_bias())
        }
        None => (Learner::Likelihood(likelihood, &sampler), warm.knobs),
    };

    let unseen = |iou: f64| (split.holds != Holds::Nothing).then_some(iou);
    let (mut best, mut history): (Option<(usize, Tuned)>, _) = (None, Vec::new());
    for epoch in 1..=epochs {
        let span = [epoch - 1, epoch].map(|count| count as f64 / epochs as f64);
        let (objective, model) =
            learner.epoch(backend, span, &|done| progress(Progress::Epochs(warm_share + (1.0 - warm_share) * done)))?;
        let tuned = held_out.tune(&model, Some(knobs))?;
        let record = Epoch { epoch, objective, held_out_iou: unseen(tuned.iou) };
        progress(Progress::Epoch(record));
        history.push(record);
        knobs = tuned.knobs;
        match &best {
            Some((best_epoch, best)) if best.score >= tuned.score => {
                if settings.epochs.is_none() && epoch - best_epoch >= PATIENCE {
                    break;
                }
            }
            _ => best = Some((epoch, tuned)),
        }
    }
    let (_, best) = best.expect("there is at least one epoch");
    Ok(Trained { model: Model { scale: settings.scale, ..best.model }, held_out_iou: unseen(best.iou), history })
}
