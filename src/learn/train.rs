//! Training from start to end, written once for every backend. `docs/training.md` gives the reasons.

use std::collections::HashMap;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::run::{History, Run};
use super::select::{Estimate, TestSet, Tuned};
use super::semi::Rounds;
use super::set::{HoldOut, Store, Summary, TrainingSet, counts_of, examples_of};
use super::stages::{CheckpointFile, Choices, Epochs, Passes, choose, warm_start};
use super::{Checkpoint, Learner, Loss, Progress, Settings, Trained, Trainer};
use crate::data::{BACKGROUND, Examples, Runs};
use crate::unary::FeatureBank;
use crate::{Backend, Error, Model, Result, ensure};

/// Where training is. A checkpoint holds one of these.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
enum Stage<B: Backend> {
    WarmStart,
    Epochs(Box<Epochs<B>>),
    /// The cutting-plane learner's passes, in place of the epochs.
    Passes(Box<Passes>),
    /// The labels have been learned from.
    Supervised(Box<Tuned>),
    Rounds(Box<Rounds>),
    /// The model, and the round on unlabelled images that it is from.
    Done(Box<Model>, usize),
}

impl<B: Backend> Stage<B> {
    /// Does the work up to the next checkpoint.
    fn advance(self, run: &mut Run<'_, '_, B>, choices: &Choices) -> Result<Self> {
        let augmentation = choices.fit.augmentation;
        Ok(match self {
            Self::WarmStart => {
                let (tuned, fit) = warm_start(run, choices.fit.clone())?;
                match run.trainer.settings.learner {
                    Learner::Subgradient => Self::Epochs(Epochs::new(run, tuned, fit).into()),
                    Learner::CuttingPlane => Self::Passes(Passes::new(tuned).into()),
                }
            }
            Self::Epochs(mut epochs) => {
                epochs.next(run)?.map_or(Self::Epochs(epochs), |kept| Self::Supervised(kept.into()))
            }
            Self::Passes(mut passes) => {
                passes.next(run)?.map_or(Self::Passes(passes), |last| Self::Supervised(last.into()))
            }
            Self::Supervised(tuned) if run.is_short || run.set.store.unlabelled().is_empty() => {
                Self::Done(tuned.model.into(), 0)
            }
            Self::Supervised(tuned) => Self::Rounds(Rounds::new(run, *tuned, augmentation)?.into()),
            Self::Rounds(mut rounds) => {
                rounds.next(run)?.map_or(Self::Rounds(rounds), |(model, round)| Self::Done(model.into(), round))
            }
            done @ Self::Done(..) => done,
        })
    }
}

/// What is settled before the stages begin.
#[derive(Serialize, Deserialize)]
struct Start {
    choices: Choices,
    /// The result of the shorter run, if there was one.
    estimate: Option<Estimate>,
}

/// All that a checkpoint holds: the start, the stage, the history, and the labels that training has inferred.
type Saved<B> = (Start, Stage<B>, History, HashMap<usize, Runs>);

impl<B: Backend> Trainer<'_, B> {
    /// Learns a segmenter. The same examples and settings give the same model on one backend.
    pub fn train(&self, examples: &(impl Examples + ?Sized)) -> Result<Trained> {
        let (backend, settings) = (self.backend, self.settings);
        settings.check()?;
        let store = Store::new(examples, settings, &|done| self.report(Progress::Reading(done)))?;
        check_classes(&store)?;
        settings.check_classes(&store.classes)?;
        check_labels(&store.summaries, settings)?;
        let takes_margin = |own: &Summary| matches!(own.loss, Some(Loss::Pascal | Loss::Hamming | Loss::ZeroOne));
        let message = "a margin of your own needs masks, and does not go with the log loss";
        Error::usage_if(self.margin.is_some() && !store.summaries.iter().any(takes_margin), message)?;
        let checkpoint = CheckpointFile::new(self, &store);
        let saved: Option<Saved<B>> = checkpoint.load()?;

        let mut set = TrainingSet::new(store, settings.seed);
        let test = if settings.test { TestSet::withhold(&mut set, settings.seed) } else { TestSet::default() };
        let bank = set.prepare(self)?;
        let (mut start, mut stage, history, positives) = match saved {
            Some(saved) => saved,
            None => (self.start(&mut set, bank, &test)?, Stage::WarmStart, History::default(), HashMap::new()),
        };
        if test.is_borrowed() {
            start.choices.fit.model.bank.probe = set.release(settings.seed)?;
        }

        let mut run = Run { history, ..Run::new(self, &mut set, &start.choices, false)? };
        // Held-out data is judged by its first labels, so it is gathered before the inferred ones come back.
        run.set.set_positives(&positives);
        let (mut model, kept_round) = loop {
            if let Stage::Done(model, round) = stage {
                break (*model, round);
            }
            checkpoint.save(&(&start, &stage, &run.history, run.set.store.positives()))?;
            stage = stage.advance(&mut run, &start.choices)?;
        };

        let history = run.history;
        let estimate = if test.is_borrowed() { start.estimate } else { test.estimate(backend, &set.store, &model)? };
        (model.scale, model.bank.probe) = (settings.scale, set.store.probe());
        Ok(Trained {
            model,
            held_out_iou: estimate.map(|estimate| estimate.iou),
            held_out_interval: estimate.map(|estimate| estimate.interval),
            is_from_shorter_run: test.is_borrowed(),
            held_out: test.images(),
            tuned_on: if set.split.holds == HoldOut::Images { examples_of(&set.split.held) } else { Vec::new() },
            losses: set.losses(),
            history: history.epochs,
            unlabeled: set.store.unlabelled().len(),
            rounds: history.rounds,
            kept_round,
        })
    }

    /// Runs the trials. A set that cannot spare its test images is then tested by a shorter run.
    fn start(&self, set: &mut TrainingSet<'_>, bank: FeatureBank, test: &TestSet) -> Result<Start> {
        let choices = choose(self, set, bank)?;
        if !test.is_borrowed() {
            return Ok(Start { choices, estimate: None });
        }
        let guesses = set.store.positives().clone();
        let (mut run, mut stage) = (Run::new(self, set, &choices, true)?, Stage::WarmStart);
        let model = loop {
            match stage.advance(&mut run, &choices)? {
                Stage::Done(model, _) => break model,
                next => stage = next,
            }
        };
        set.store.restore_positives(&guesses)?;
        Ok(Start { choices, estimate: test.estimate(self.backend, &set.store, &model)? })
    }
}

/// Refuses labels that do not fit the classes of the set, and a class that has no pixel.
fn check_classes(store: &Store<'_>) -> Result<()> {
    let (classes, labelled) = (&store.classes, || store.summaries.iter().filter(|summary| summary.loss.is_some()));
    for Summary { name, classes: own, whole, .. } in labelled() {
        let last = whole.counts.present().next_back().unwrap_or(BACKGROUND);
        ensure!(own == classes, "{name} has other classes than the rest of the set; give all the same");
        ensure!(
            usize::from(last) < classes.labels(),
            "{name} has the label {last}, but the labels of its classes end at {}",
            classes.labels() - 1
        );
    }
    let counts = counts_of(labelled().map(|summary| &summary.whole));
    match classes.scored().find(|&label| classes.is_named() && counts.get(label) == 0) {
        Some(label) => Err(Error::Invalid(format!(
            "no labelled pixel is of the class {:?}, so it cannot be learned; leave it out of the option `classes`",
            classes.named()[usize::from(label)].name
        ))),
        None => Ok(()),
    }
}

/// Refuses labels from which nothing can be learned.
fn check_labels(summaries: &[Summary], settings: &Settings) -> Result<()> {
    ensure!(
        summaries.iter().any(|summary| summary.whole.counts.foreground() > 0),
        "no label holds any foreground, so there is nothing to learn"
    );
    let has_background = summaries.iter().any(|summary| summary.whole.counts.get(BACKGROUND) > 0);
    if let Some(trimap) = summaries.iter().find(|summary| summary.is_trimap && summary.classes.planes() == 1) {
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
        ensure!(
            summaries.iter().any(|summary| summary.loss == Some(settings.loss)),
            "the {name} loss needs `{flag}=PATH`"
        );
    }
    Ok(())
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

/// The same with a [checkpoint](Trainer::with_checkpoint).
///
/// ```
/// use holseg::experiment::scenes::scene;
/// use holseg::learn::{Checkpoint, Progress, train_with_checkpoint};
/// use holseg::{Cpu, Settings, model::FeatureKind};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let checkpoint = Checkpoint { path: folder.path().join("run.checkpoint"), resume: true };
/// let settings = Settings { features: FeatureKind::Raw, epochs: Some(2), ..Settings::default() };
/// let first = train_with_checkpoint(&Cpu, &[scene(32, 0)], &settings, Some(&checkpoint), &|_| {})?;
/// // The second run finds the checkpoint, and has only to read the image.
/// let only_reads = |progress| assert!(matches!(progress, Progress::Reading(_)));
/// let second = train_with_checkpoint(&Cpu, &[scene(32, 0)], &settings, Some(&checkpoint), &only_reads)?;
/// assert_eq!(first.model, second.model);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn train_with_checkpoint<B: Backend>(
    backend: &B,
    examples: &(impl Examples + ?Sized),
    settings: &Settings,
    checkpoint: Option<&Checkpoint>,
    progress: &dyn Fn(Progress),
) -> Result<Trained> {
    let observer = |event| {
        progress(event);
        ControlFlow::Continue(())
    };
    Trainer::new(backend, settings).with_checkpoint(checkpoint).with_observer(&observer).train(examples)
}
