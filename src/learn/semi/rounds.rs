//! The rounds on unlabelled images: label them all under the regularisers, take steps, and repeat.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::joint_problem::solve;
use super::label_statistics::{LabelStatistics, MAX_IMAGES};
use super::pseudo_labels::assign_labels;
use crate::learn::augment::Augmentation;
use crate::learn::run::Run;
use crate::learn::select::{GRID_SIDE, Tuned, is_aligned};
use crate::learn::set::Store;
use crate::learn::steps::{EPOCH_STEPS, Fitting, Hinge, Likelihood, TABLES};
use crate::learn::{Loss, Progress, Random, Round};
use crate::{Backend, Model, Result};

const ROUNDS: usize = 5;
/// A round takes a random choice of the unlabelled images if they have more pixels than this.
const MAX_PIXELS: usize = 150_000_000;

/// The state between two rounds.
#[derive(Serialize, Deserialize)]
pub struct Rounds {
    labelled: LabelStatistics,
    /// The model of the labels alone.
    initial: Tuned,
    last: Tuned,
    augmentation: Augmentation,
    /// Whether aligned labels or a stated share have brought in knowledge that the initial model lacks.
    is_informed: bool,
    done: usize,
    rng: Random,
}

impl Rounds {
    pub fn new<B: Backend>(run: &Run<'_, '_, B>, initial: Tuned, augmentation: Augmentation) -> Result<Self> {
        let (settings, last) = (run.trainer.settings, initial.clone());
        let labelled = LabelStatistics::gather(run.trainer.backend, run.set, &initial.model)?;
        // Pretrained features already know more than alignment can tell.
        let is_informed =
            settings.semi.foreground_fraction.is_some() || (initial.model.bank.probe.is_none() && is_aligned(run.set)?);
        let rng = Random::seed_from_u64(settings.seed);
        Ok(Self { labelled, initial, last, augmentation, is_informed, done: 0, rng })
    }

    /// Runs a round. If it is the last, returns the model to keep and its round, which is 0 for the initial one.
    pub fn next<B: Backend>(&mut self, run: &mut Run<'_, '_, B>) -> Result<Option<(Model, usize)>> {
        let (trainer, done) = (run.trainer, self.done as f32 / ROUNDS as f32);
        trainer.report(Progress::Unlabeled(done.into()))?;
        self.done += 1;
        let (images, model) = (self.choose_images(&run.set.store), &self.last.model);
        let solution = solve(run, &self.labelled, model, &images, self.done)?;
        let temperature = trainer.settings.semi.temperature;
        let share =
            assign_labels(trainer.backend, &mut run.set.store, &images, model, &solution, temperature, &mut self.rng)?;
        run.set.take_in(&images);
        let model = self.step(run, 1.0 - 0.7 * done)?;
        self.last = run.tune(&model, Some(run.held_out.usual))?;
        let round = Round { foreground_fraction: share, held_out_iou: self.last.iou, ..solution.round };
        run.history.rounds.push(round);
        trainer.report(Progress::Round(round))?;

        self.is_informed &= !round.is_mostly_empty() || trainer.settings.semi.foreground_fraction.is_some();
        // A model that has only learned from its own labels must show a gain. An informed one is the default.
        let (initial, last) = (&self.initial.errors, &self.last.errors);
        // The initial model has been chosen and tuned on the held-out images, so a single one is no evidence for it.
        let does_harm = initial.0.len() > 1 && initial.clearly_beats(last);
        let is_kept = if self.is_informed { !does_harm } else { last.clearly_beats(initial) };
        let is_last = self.done == ROUNDS || !(is_kept || self.is_informed || self.done == 1);
        let (kept, round) = if is_kept { (&self.last, self.done) } else { (&self.initial, 0) };
        Ok(is_last.then(|| (kept.model.clone(), round)))
    }

    /// The unlabelled images of a round, in order.
    fn choose_images(&mut self, store: &Store<'_>) -> Vec<usize> {
        let (mut examples, mut pixels) = (store.unlabelled(), 0);
        examples.shuffle(&mut self.rng);
        examples.truncate(MAX_IMAGES.min(store.scored_pixels(usize::MAX) / (GRID_SIDE * GRID_SIDE)));
        examples.retain(|&example| {
            let has_room = pixels < MAX_PIXELS;
            pixels += store.summaries[example].whole.rect.area();
            has_room
        });
        examples.sort_unstable();
        examples
    }

    /// The second half of a round: steps on labelled and unlabelled images together.
    fn step<B: Backend>(&mut self, run: &Run<'_, '_, B>, pace: f32) -> Result<Model> {
        let (backend, settings, sampler) = (run.trainer.backend, run.trainer.settings, &run.set.train());
        let (model, rng) = (&self.last.model, &mut self.rng);
        let mut fitting =
            Fitting::resume(backend, Likelihood::new(model.clone(), sampler, self.augmentation, rng.fork()))?;
        (0..TABLES).try_for_each(|_| fitting.round(sampler, pace))?;
        let model = Model { pairwise: model.pairwise, ..fitting.fetch()?.wait()?.averaged() };
        if settings.loss == Loss::Log {
            return Ok(model);
        }
        let mut hinge = Hinge::new(model, run.set, self.augmentation, settings.pairwise, rng.fork());
        hinge.steps(run.trainer, run.set, std::iter::repeat_n(pace, EPOCH_STEPS / 2).map(Ok))?;
        Ok(hinge.averaged())
    }
}
