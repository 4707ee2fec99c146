//! Choosing the brightness, augmentation and position features by short trials, and fitting the winner by likelihood.

use std::cell::Cell;
use std::rc::Rc;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::Phase;
use super::brightness::fit_brightness;
use crate::Result;
use crate::backend::Backend;
use crate::learn::augment::Augmentation;
use crate::learn::set::{HoldOut, Sampler, TrainingSet};
use crate::learn::steps::{FeatureSubset, Fitting, Likelihood, Table, table_rows};
use crate::learn::trainer::Run;
use crate::learn::{Metric, Progress, Random, Settings};
use crate::model::Model;
use crate::unary::{FeatureBank, FeatureKind, Probe};

const TRIALS: usize = 5;
const TRIAL_ROUNDS: usize = 2;
/// The rounds of the winner after its trial.
pub const ROUNDS: usize = 14;
/// Jitter pays off late, so it is kept unless a trial's held-out error is this many times the best.
const JITTER_ALLOWANCE: f64 = 1.08;
/// Flips must do as well as none, since they hide any offset of the masks.
const FLIP_ALLOWANCE: f64 = 1.001;
/// Position features are kept only if they multiply the error by less than this.
const POSITION_DEMAND: f64 = 0.95;
/// With fewer training images than this, those three ratios lean further their own way.
const ENOUGH_IMAGES: usize = 30;
/// The share of that lean which a fitted brightness gets. It has already beaten the usual one on the training pixels.
const BRIGHTNESS_DOUBT: f64 = 0.1;
/// Added to both errors, so that a tie at zero goes the way that any other tie does.
const NEGLIGIBLE: f64 = 1e-4;

/// Beside a backbone's hints, the filters must take this much off the error on one held-out image, or leave this share.
const FILTER_DEMAND: f64 = 0.06;
const FILTER_RATIO: f64 = 0.4;

/// A model under trial, with the held-out pixels that judge it.
struct Trial<B: Backend> {
    learner: Likelihood,
    check: Rc<Table<B>>,
    error: f64,
}

struct Trials<'a, B: Backend> {
    backend: &'a B,
    train: &'a Sampler<'a>,
    held: &'a Sampler<'a>,
    settings: &'a Settings,
    subset: FeatureSubset,
    /// Called after each round.
    tick: &'a dyn Fn(),
}

impl<B: Backend> Trials<'_, B> {
    /// Every trial is judged on the same pixels.
    fn check(&self, bank: &FeatureBank) -> Result<Rc<Table<B>>> {
        let rows = table_rows(4 * self.held.counts().known(), 2 * bank.dimensions());
        let (rng, memory) =
            (&mut Random::seed_from_u64(self.settings.seed), self.backend.zeros(rows * bank.dimensions())?);
        Table::draw(self.backend, self.held, bank, Augmentation::default(), memory, rows, rng).map(Rc::new)
    }

    /// `check` is that of an earlier trial with the same features, if there was one.
    fn run(&self, bank: FeatureBank, augmentation: Augmentation, check: Option<Rc<Table<B>>>) -> Result<Trial<B>> {
        let (rng, check) = (Random::seed_from_u64(self.settings.seed), check.map_or_else(|| self.check(&bank), Ok)?);
        let mut fitting =
            Fitting::new(self.backend, self.train, bank, (self.settings.unary, self.subset), augmentation, rng)?;
        for _ in 0..TRIAL_ROUNDS {
            fitting.round(self.train, 1.0)?;
            (self.tick)();
        }
        let (learner, error) = fitting.fetch()?.zip(fitting.error(Some(&check), self.settings.metric())?).wait()?;
        Ok(Trial { learner, check, error })
    }

    /// Tries one change after another, and keeps those that held-out data allows.
    fn choose(&self, bank: FeatureBank, holds: HoldOut) -> Result<Trial<B>> {
        let mut best = self.run(bank.clone(), Augmentation::default(), None)?;
        if holds == HoldOut::Nothing || self.subset == FeatureSubset::Extra {
            return Ok(best);
        }
        // Raw channels are taken as measurements, which a change of brightness would falsify.
        if bank.kind == FeatureKind::Raw {
            return Ok(best);
        }
        let challenge =
            |best: Trial<B>, ratio: f64, change: &dyn Fn(&mut FeatureBank, &mut Augmentation)| -> Result<Trial<B>> {
                let (mut bank, mut augmentation) = (best.learner.model.bank.clone(), best.learner.augmentation);
                change(&mut bank, &mut augmentation);
                let check = (bank == best.learner.model.bank).then(|| best.check.clone());
                let rival = self.run(bank, augmentation, check)?;
                Ok(if rival.error + NEGLIGIBLE < ratio * (best.error + NEGLIGIBLE) { rival } else { best })
            };
        // A few held-out images can mislead, and a small set needs augmentation most and overfits position most easily.
        let doubt = ((self.train.images() as f64).sqrt().recip() - (ENOUGH_IMAGES as f64).sqrt().recip()).max(0.0);
        if let Some(mix) = fit_brightness(self.train, &bank.input, &Random::seed_from_u64(self.settings.seed))? {
            best = challenge(best, 1.0 + BRIGHTNESS_DOUBT * doubt, &|bank, _| bank.brightness = mix)?;
        }
        best = challenge(best, JITTER_ALLOWANCE + doubt, &|_, augmentation| augmentation.jitter = true)?;
        // Blocks of a training image cannot tell whether position carries over to other images.
        if self.settings.position && holds == HoldOut::Images {
            best = challenge(best, POSITION_DEMAND - doubt, &|bank, _| bank.position = true)?;
        }
        // Where position matters, so do up and down.
        challenge(best, FLIP_ALLOWANCE + doubt, &|bank, augmentation| {
            (augmentation.mirror, augmentation.turn) = (true, !bank.position)
        })
    }
}

/// Whether a net should read the filters beside its hints. With few images of varied objects, it would learn those
/// images by their colours.
pub fn choose_subset<B: Backend>(
    backend: &B,
    set: &TrainingSet<'_>,
    bank: &FeatureBank,
    settings: &Settings,
) -> Result<FeatureSubset> {
    let (train, held, holds) = (&set.train(), &set.held(), set.split.holds);
    if bank.probe.is_none() || holds == HoldOut::Nothing {
        return Ok(FeatureSubset::All);
    }
    // Errors of IoU have one scale on every set, whatever the loss.
    let settings = &Settings { tune_for: Some(Metric::Iou), ..settings.clone() };
    let error = |subset| {
        let trials = Trials { backend, train, held, settings, subset, tick: &|| {} };
        trials.run(bank.clone(), Augmentation::default(), None).map(|trial| trial.error)
    };
    let (alone, images) = (error(FeatureSubset::Extra)?, if holds == HoldOut::Images { held.images() } else { 1 });
    let most = (alone - FILTER_DEMAND / images as f64).max(FILTER_RATIO * alone);
    Ok(if error(FeatureSubset::All)? < most { FeatureSubset::All } else { FeatureSubset::Extra })
}

/// The state between two rounds of the winner.
#[derive(Clone, Serialize, Deserialize)]
pub struct WarmStart {
    learner: Likelihood,
    /// The least held-out error, and the model to take.
    best: (f64, Model),
    rounds: usize,
}

impl WarmStart {
    /// Runs the trials, and begins with their winner. Progress is the share of the warm start that is done.
    pub fn new<B: Backend>(set: &TrainingSet<'_>, bank: FeatureBank, run: &Run<'_, B>) -> Result<Self> {
        let (&Run { held_out, settings, progress, subset, .. }, done) = (run, Cell::new(0));
        let tick = &|| {
            done.set(done.get() + 1);
            progress(Progress::WarmStart(done.get() as f64 / (TRIALS * TRIAL_ROUNDS + ROUNDS) as f64));
        };
        let trials =
            Trials { backend: held_out.backend, train: &set.train(), held: &set.held(), settings, subset, tick };
        let winner = trials.choose(bank, set.split.holds)?;
        Ok(Self { best: (winner.error, winner.learner.averaged()), learner: winner.learner, rounds: 0 })
    }

    /// Goes on with a probe that has been fitted anew.
    pub fn set_probe(&mut self, probe: &Option<Probe>) {
        self.learner.model.bank.probe.clone_from(probe);
        self.best.1.bank.probe.clone_from(probe);
    }
}

/// Takes `rounds` rounds of the log loss. Returns the best model, and the learner to go on with.
pub fn warm_start<B: Backend>(
    set: &TrainingSet<'_>,
    mut state: WarmStart,
    rounds: usize,
    run: &Run<'_, B>,
) -> Result<(Model, Likelihood)> {
    let Run { held_out, settings, journal, progress, subset, .. } = *run;
    let (backend, train, held) = (held_out.backend, &set.train(), &set.held());
    let check = Trials { backend, train, held, settings, subset, tick: &|| {} }.check(&state.learner.model.bank)?;
    let mut fitting = Fitting::resume(backend, state.learner.clone())?;
    let mut queue_round = |round: usize| {
        fitting.round(train, 1.0 - 0.8 * round as f32 / rounds as f32)?;
        let results = fitting.fetch()?.zip(fitting.error(Some(&check), settings.metric())?);
        backend.submit().map(|()| results)
    };
    // Each round is queued before the one before it is waited for, so that a device never idles.
    let mut queued = (state.rounds..rounds).map(&mut queue_round).peekable();
    while let Some(results) = queued.next() {
        journal.keep(Phase::WarmStart, &set.store, &state)?;
        queued.peek();
        let (learner, error) = results?.wait()?;
        // Of models that the sample cannot tell apart, the longer trained is the better bet.
        if error <= 1.02 * state.best.0 {
            state.best = (error.min(state.best.0), learner.averaged());
        }
        state = WarmStart { learner, rounds: state.rounds + 1, ..state };
        let done = TRIALS * TRIAL_ROUNDS + state.rounds;
        progress(Progress::WarmStart(done as f64 / (TRIALS * TRIAL_ROUNDS + rounds) as f64));
    }
    Ok((state.best.1, state.learner))
}
