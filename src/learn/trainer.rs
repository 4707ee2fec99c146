//! The learning loop, written once for every backend.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::augment::Augmentation;
use super::select::{HeldOut, Tuned};
use super::semi::Rounds;
use super::set::{HoldOut, Store, Summary, TestSet, TrainingSet};
use super::stages::{Epochs, History, Journal, Passes, Phase, ROUNDS, WarmStart, choose_subset, warm_start};
use super::steps::FeatureSubset;
use super::weak::Guide;
use super::{Checkpoint, DEFAULT_EPOCHS, Learner, Loss, Random, Round, Settings};
use crate::Result;
use crate::backend::Backend;
use crate::data::Examples;
use crate::error::ensure;
use crate::model::Model;
use crate::unary::{Backbone, FeatureBank, FeatureKind, Input};

/// The warm start takes about as long as this many epochs.
const WARM_START_EPOCHS: f64 = 14.0;

/// The rounds of the warm start, and the epochs or cutting-plane passes, of the shorter run that a small set is tested by.
const SHORT_ROUNDS: usize = 4;
const SHORT_EPOCHS: usize = 1;
const SHORT_PASSES: usize = 10;

/// How far training has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Every example is being read once, and this share of them is done.
    Reading(f64),
    /// A backbone is computing the features of every example, and this share of them is done.
    Encoding(f64),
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
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Epoch {
    /// Its number, from 1.
    pub epoch: usize,
    /// The mean loss of its steps, for each pixel. After a pass, the best objective so far.
    pub objective: f64,
    /// The pooled IoU after it on the data that it is tuned on, which flatters it. None for strokes.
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
    /// Its pooled IoU on full masks that no part of it has seen, unless there are too few. With under about 30 images,
    /// it is that of a shorter run, since the model is trained on the test images too.
    pub held_out_iou: Option<f64>,
    /// The 90% confidence interval of that IoU, as an estimate for new images like the examples.
    pub held_out_interval: Option<[f64; 2]>,
    /// Whether it is that of a shorter run.
    pub is_from_shorter_run: bool,
    /// The examples that were tested on as wholes, by their index. With under five images, only parts of them are.
    pub held_out: Vec<usize>,
    /// Those that chose the epoch, the smoothing and the bias as wholes.
    pub tuned_on: Vec<usize>,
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

/// Refuses labels from which nothing can be learned.
fn check_labels(summaries: &[Summary], settings: &Settings) -> Result<()> {
    ensure!(
        summaries.iter().any(|summary| summary.whole.counts.foreground > 0),
        "no label holds any foreground, so there is nothing to learn"
    );
    let has_background = summaries.iter().any(|summary| summary.whole.counts.background > 0);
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
    Ok(())
}

/// Fits the scaling of the channels.
fn bank_for(store: &Store<'_>, settings: &Settings) -> FeatureBank {
    let labelled = || store.summaries.iter().filter(|summary| summary.is_learned_from());
    let mut counts: Vec<usize> =
        labelled().map(|summary| summary.whole.rect).map(|rect| rect.width.min(rect.height)).collect();
    counts.sort_unstable();
    let input = Input::fit(&labelled().map(|summary| &summary.moments).collect::<Vec<_>>(), store.units);
    FeatureBank::new(settings.features, input, counts[counts.len() / 2])
}

/// What every phase of training works with.
pub(crate) struct Run<'a, B: Backend> {
    /// What models are tuned and judged on.
    pub held_out: &'a HeldOut<'a, B>,
    /// The pieces that are not trained on. They differ from those only where the net reads nothing but hints, each
    /// from a probe that has not seen its image, so that every image can judge it.
    pub untrained: &'a HeldOut<'a, B>,
    pub subset: FeatureSubset,
    pub settings: &'a Settings,
    pub journal: &'a Journal<'a>,
    pub progress: &'a dyn Fn(Progress),
}

/// The warm start of some rounds, and then the epochs or the passes.
fn fit<B: Backend>(
    set: &mut TrainingSet<'_>,
    warming: impl FnOnce() -> Result<WarmStart>,
    rounds: usize,
    run: &Run<'_, B>,
    rng: Random,
) -> Result<(Tuned, Augmentation)> {
    let Run { held_out, settings, journal, .. } = *run;
    let warm = |set: &TrainingSet<'_>| {
        let (model, likelihood) = warm_start(set, warming()?, rounds, run)?;
        Ok((held_out.tune(&set.store, &model, None)?, likelihood))
    };
    match settings.learner {
        Learner::Subgradient => {
            journal.resume_or(Phase::Fit, || Ok(Epochs::new(set, warm(set)?, settings, rng)))?.run(set, run)
        }
        Learner::CuttingPlane => {
            let begin = || warm(set).map(|(tuned, likelihood)| Passes::new(tuned, likelihood.augmentation));
            journal.resume_or(Phase::Fit, begin)?.run(set, run)
        }
    }
}

/// A model from the winner of the trials in a fraction of the time. It leaves the set as it finds it.
fn shorter_run<B: Backend>(
    set: &mut TrainingSet<'_>,
    winner: WarmStart,
    run: Run<'_, B>,
    rng: Random,
) -> Result<Model> {
    let length = if run.settings.learner == Learner::Subgradient { SHORT_EPOCHS } else { SHORT_PASSES };
    let (settings, guesses) =
        (&Settings { epochs: Some(length), ..run.settings.clone() }, set.store.positives().clone());
    let run = &Run { settings, journal: &Journal::default(), progress: &|_| {}, ..run };
    let (tuned, _) = fit(set, || Ok(winner), SHORT_ROUNDS, run, rng)?;
    set.store.restore_positives(&guesses)?;
    Ok(tuned.model)
}

/// Learns a segmenter. The same examples and settings give the same model on one backend.
pub fn train<B: Backend>(
    backend: &B,
    examples: &(impl Examples + ?Sized),
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Trained> {
    train_with_checkpoint(backend, examples, settings, None, progress)
}

/// The same, saving its state after each round of the warm start and each epoch. A run that goes on from that state
/// gives the same model as an unbroken one.
///
/// ```
/// use holseg::experiment::scenes::scene;
/// use holseg::learn::{Checkpoint, train_with_checkpoint};
/// use holseg::{Cpu, Settings, model::FeatureKind};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let checkpoint = Checkpoint { path: folder.path().join("run.checkpoint"), resume: true };
/// let settings = Settings { features: FeatureKind::Raw, epochs: Some(2), ..Settings::default() };
/// let run = || train_with_checkpoint(&Cpu, &[scene(32, 0)], &settings, Some(&checkpoint), &|_| {});
/// // The second run finds the checkpoint, and repeats only the last epoch.
/// assert_eq!(run()?.model, run()?.model);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn train_with_checkpoint<B: Backend>(
    backend: &B,
    examples: &(impl Examples + ?Sized),
    settings: &Settings,
    checkpoint: Option<&Checkpoint>,
    progress: &dyn Fn(Progress),
) -> Result<Trained> {
    settings.check()?;
    let store = Store::new(examples, settings, &|done| progress(Progress::Reading(done)))?;
    check_labels(&store.summaries, settings)?;
    let journal = &Journal::open(checkpoint, &store, settings)?;
    let mut rng = Random::seed_from_u64(settings.seed);
    let set = &mut TrainingSet::new(store, &mut rng);
    let test = if settings.test { TestSet::withhold(set, settings.seed) } else { TestSet::default() };
    let mut bank = bank_for(&set.store, settings);
    set.relabel(backend, Guide::Guess(&bank))?;
    let named = || settings.backbone.clone().map_or_else(|| Backbone::fetch(&|_| {}), Ok);
    let backbone = (settings.features == FeatureKind::Dinov2Small).then(named).transpose()?;
    if let Some(backbone) = &backbone {
        bank.probe =
            set.add_pretrained(backend, (backbone, &bank), settings.seed, &|done| progress(Progress::Encoding(done)))?;
    }
    let subset = choose_subset(backend, set, &bank, settings)?;
    let untrained = &HeldOut::new(backend, &set.store, &set.split.held, &bank, settings)?;
    let holds = set.split.holds;
    let tune_widely = |set: &TrainingSet<'_>| {
        let is_wide = subset == FeatureSubset::Extra && holds == HoldOut::Images;
        is_wide.then(|| HeldOut::new(backend, &set.store, &set.split.widely(), &bank, settings)).transpose()
    };
    // Strokes that have not been completed say little about the outlines between them.
    let has_outlines = set.store.has_positives() || set.store.summaries.iter().any(|summary| summary.has_outlines);

    let epochs = settings.epochs.filter(|_| settings.learner == Learner::Subgradient).unwrap_or(DEFAULT_EPOCHS);
    let warm_share = WARM_START_EPOCHS / (WARM_START_EPOCHS + epochs as f64);
    let unseen = |iou: Option<f64>| iou.filter(|_| holds != HoldOut::Nothing && has_outlines);
    let record = |event: Progress| {
        progress(match event {
            Progress::WarmStart(done) => Progress::WarmStart(warm_share * done),
            Progress::Epochs(done) => Progress::Epochs(warm_share + (1.0 - warm_share) * done),
            Progress::Epoch(epoch) => {
                let epoch = Epoch { held_out_iou: unseen(epoch.held_out_iou), ..epoch };
                journal.history.borrow_mut().epochs.push(epoch);
                Progress::Epoch(epoch)
            }
            Progress::Round(round) => {
                let round = Round { held_out_iou: unseen(round.held_out_iou), ..round };
                journal.history.borrow_mut().rounds.push(round);
                Progress::Round(round)
            }
            other => other,
        })
    };
    let (mut wide, mut warming) = (tune_widely(set)?, None);
    if !journal.is_resumed() {
        let run = Run {
            held_out: wide.as_ref().unwrap_or(untrained),
            untrained,
            subset,
            settings,
            journal,
            progress: &record,
        };
        let winner = warming.insert(WarmStart::new(set, bank.clone(), &run)?);
        if test.is_borrowed() {
            let model = shorter_run(set, winner.clone(), run, rng.clone())?;
            journal.history.borrow_mut().estimate = test.estimate(backend, &set.store, &model)?;
        }
    }
    if test.is_borrowed() {
        let probe = set.release(settings.seed)?;
        warming.iter_mut().for_each(|warming| warming.set_probe(&probe));
        wide = tune_widely(set)?;
    }
    journal.restore_labels(set);
    let run =
        &Run { held_out: wide.as_ref().unwrap_or(untrained), untrained, subset, settings, journal, progress: &record };

    // Each phase asks for the one before it only if the checkpoint is not from itself.
    let warming = || journal.resume_or(Phase::WarmStart, || Ok(warming.expect("the trials have just been run")));
    let fit = |set: &mut TrainingSet<'_>| fit(set, warming, ROUNDS, run, rng);
    let unlabeled = set.store.unlabelled().len();
    let (best, kept_round) = if unlabeled == 0 {
        (fit(set)?.0, 0)
    } else {
        let begin = || fit(set).and_then(|initial| Rounds::new(backend, set, initial, settings.seed));
        journal.resume_or(Phase::Rounds, begin)?.run(set, run)?
    };

    let count = |&loss: &Loss| (loss, set.store.summaries.iter().filter(|summary| summary.loss == Some(loss)).count());
    let History { epochs: history, rounds, estimate } = journal.history.take();
    let estimate = if test.is_borrowed() { estimate } else { test.estimate(backend, &set.store, &best.model)? };
    let tuned_on = set.split.held.chunk_by(|a, b| a.example == b.example).filter(|_| holds == HoldOut::Images);
    Ok(Trained {
        model: Model { scale: settings.scale, backbone, ..best.model },
        held_out_iou: estimate.as_ref().map(|estimate| estimate.iou),
        held_out_interval: estimate.map(|estimate| estimate.interval),
        is_from_shorter_run: test.is_borrowed(),
        tuned_on: tuned_on.map(|pieces| pieces[0].example).collect(),
        held_out: test.images(),
        losses: <Loss as clap::ValueEnum>::value_variants().iter().map(count).filter(|(_, count)| *count > 0).collect(),
        history,
        unlabeled,
        rounds,
        kept_round,
    })
}
