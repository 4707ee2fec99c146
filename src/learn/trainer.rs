//! The learning loop, written once for every backend.

use std::cell::RefCell;

use rand::SeedableRng;
use serde::Serialize;

use super::epochs::run_epochs;
use super::held_out::{HeldOut, Tuned};
use super::linear::fit_linear;
use super::relabel::Guide;
use super::semi::run_rounds;
use super::split::Holds;
use super::store::{Store, Summary};
use super::training_set::TrainingSet;
use super::warm_start::warm_start;
use super::{DEFAULT_EPOCHS, Fit, Learner, Loss, Random, Round, Settings};
use crate::Result;
use crate::backend::Backend;
use crate::data::Examples;
use crate::error::ensure;
use crate::model::{Bank, Input, Model};

/// The warm start takes about as long as this many epochs.
const WARM_START_EPOCHS: f64 = 14.0;
/// How often the cutting-plane method finds the positive examples of weak labels, and solves for them.
const LATENT_ROUNDS: usize = 2;
/// Its most passes, unless they are given.
const MOST_PASSES: usize = 400;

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
    /// The rounds on unlabelled images are running, and this share of them is done.
    Unlabeled(f64),
    /// One of those rounds has ended.
    Round(Round),
}

/// The record of one epoch, or of one pass of the cutting-plane method.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Epoch {
    /// Its number, from 1.
    pub epoch: usize,
    /// The mean loss of its steps, for each pixel. After a pass, the best objective so far.
    pub objective: f64,
    /// The pooled IoU on held-out data after it.
    pub held_out_iou: Option<f64>,
    /// After a pass: how far the objective may be above the least, as a share of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duality_gap: Option<f64>,
}

/// A model and how it came about.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model of the best epoch.
    pub model: Model,
    /// Its pooled IoU on held-out data, unless there was too little to hold any out.
    pub held_out_iou: Option<f64>,
    /// Each loss that was used, with its number of examples.
    pub losses: Vec<(Loss, usize)>,
    /// Every epoch that was run.
    pub history: Vec<Epoch>,
    /// The number of unlabelled images, without copies of other examples.
    pub unlabeled: usize,
    /// Every round that was run on them.
    pub rounds: Vec<Round>,
    /// The round that the model is from. 0 when held-out data preferred the model of the labels alone.
    pub kept_round: usize,
}

/// Checks the examples and fits the scaling of their channels.
fn bank_for(summaries: &[Summary], settings: &Settings) -> Result<Bank> {
    ensure!(
        summaries.iter().any(|summary| summary.whole.sides.foreground > 0),
        "no label holds any foreground, so there is nothing to learn"
    );
    let has_background = summaries.iter().any(|summary| summary.whole.sides.background > 0);
    if let Some(trimap) = summaries.iter().find(|summary| summary.is_trimap) {
        ensure!(
            has_background,
            "no label holds any background, so there is nothing to learn; mark some in the trimap of {}",
            trimap.name
        );
    }
    if let Some((_, name, flag)) = [(Loss::Lbc, "lbc", "trimaps"), (Loss::Fullness, "fullness", "boxes")]
        .iter()
        .find(|weak| weak.0 == settings.loss)
    {
        ensure!(summaries.iter().any(|summary| summary.loss == Some(settings.loss)), "the {name} loss needs --{flag}");
    }
    let labelled = || summaries.iter().filter(|summary| summary.loss.is_some());
    let widest = labelled().max_by_key(|summary| summary.moments.channels()).expect("an example with foreground");
    let channels = widest.moments.channels();
    for summary in summaries {
        let found = summary.moments.channels();
        ensure!(
            found == channels || (found, channels) == (1, 3) || (summary.loss.is_none() && (found, channels) == (3, 1)),
            "{} has {found} channels but {} has {channels}",
            summary.name,
            widest.name
        );
    }
    let mut sides: Vec<usize> =
        labelled().map(|summary| summary.whole.rect).map(|rect| rect.width.min(rect.height)).collect();
    sides.sort_unstable();
    let input = Input::fit(&labelled().map(|summary| &summary.moments).collect::<Vec<_>>());
    Ok(Bank::new(settings.features, input, sides[sides.len() / 2]))
}

/// Fits a linear model by the cutting-plane method. Around weak labels, that is the concave-convex procedure.
fn run_passes<B: Backend>(
    set: &mut TrainingSet<'_>,
    held_out: &HeldOut<'_, B>,
    mut tuned: Tuned,
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Tuned> {
    let (most, mut earlier) = (settings.epochs.unwrap_or(MOST_PASSES), 0);
    let rounds = if set.latent_pixels() > 0 { LATENT_ROUNDS.min(most) } else { 1 };
    for round in 0..rounds {
        set.relabel(held_out.backend, Guide::Model(&tuned.model))?;
        let report = |fit: &Fit| {
            let gap = fit.gap.map(|gap| gap / fit.objective.max(f64::MIN_POSITIVE));
            // The gap falls about geometrically, to a hundredth.
            let done = gap.map_or(0.0, |gap| gap.log(0.01).clamp(0.0, 1.0));
            progress(Progress::Epochs((round as f64 + done) / rounds as f64));
            progress(Progress::Epoch(Epoch {
                epoch: earlier + fit.passes,
                objective: fit.objective,
                held_out_iou: None,
                duality_gap: gap,
            }));
        };
        let (model, fit) =
            fit_linear(held_out.backend, set, &tuned.model, (settings, (most - earlier) / (rounds - round)), &report)?;
        (tuned, earlier) = (held_out.tune(&set.store, &model, None)?, earlier + fit.passes);
    }
    Ok(tuned)
}

/// Learns a segmenter. The same examples and settings give the same model on one backend.
pub fn train<B: Backend>(
    backend: &B,
    examples: &(impl Examples + ?Sized),
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Trained> {
    settings.check()?;
    let store = Store::new(examples, settings, &|done| progress(Progress::Reading(done)))?;
    let bank = bank_for(&store.summaries, settings)?;
    let mut rng = Random::seed_from_u64(settings.seed);
    let mut set = TrainingSet::new(store, &mut rng);
    set.relabel(backend, Guide::Guess(&bank))?;
    let epochs = settings.epochs.filter(|_| settings.learner == Learner::Subgradient).unwrap_or(DEFAULT_EPOCHS);
    let warm_share = WARM_START_EPOCHS / (WARM_START_EPOCHS + epochs as f64);
    let (model, likelihood) =
        warm_start(backend, [&set.train(), &set.held()], set.split.holds, bank, settings, &|done| {
            progress(Progress::WarmStart(warm_share * done))
        })?;

    let held_out = HeldOut::new(backend, &set, settings)?;
    let warm = held_out.tune(&set.store, &model, None)?;
    let (is_unseen, augmentation) = (set.split.holds != Holds::Nothing, likelihood.augmentation);
    let (history, rounds) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let record = |event: Progress| match event {
        Progress::Epoch(epoch) => {
            let epoch = Epoch { held_out_iou: epoch.held_out_iou.filter(|_| is_unseen), ..epoch };
            history.borrow_mut().push(epoch);
            progress(Progress::Epoch(epoch));
        }
        Progress::Epochs(done) => progress(Progress::Epochs(warm_share + (1.0 - warm_share) * done)),
        Progress::Round(round) => {
            let round = Round { held_out_iou: round.held_out_iou.filter(|_| is_unseen), ..round };
            rounds.borrow_mut().push(round);
            progress(Progress::Round(round));
        }
        other => progress(other),
    };
    let best = match settings.learner {
        Learner::Subgradient => run_epochs(&mut set, &held_out, (warm, likelihood), settings, rng, &record)?,
        Learner::CuttingPlane => run_passes(&mut set, &held_out, warm, settings, &record)?,
    };
    let unlabeled = set.store.unlabelled().len();
    let (best, kept_round) = if unlabeled == 0 {
        (best, 0)
    } else {
        run_rounds(&mut set, &held_out, best, augmentation, settings, &record)?
    };
    let count = |&loss: &Loss| (loss, set.store.summaries.iter().filter(|summary| summary.loss == Some(loss)).count());
    Ok(Trained {
        model: Model { scale: settings.scale, ..best.model },
        held_out_iou: is_unseen.then_some(best.iou),
        losses: <Loss as clap::ValueEnum>::value_variants().iter().map(count).filter(|(_, count)| *count > 0).collect(),
        history: history.into_inner(),
        unlabeled,
        rounds: rounds.into_inner(),
        kept_round,
    })
}
