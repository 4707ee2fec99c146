//! The rounds on unlabelled images: label them all under the regularisers, take steps, and repeat.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Round;
use super::joint_problem::solve;
use super::label_statistics::LabelStatistics;
use super::pseudo_labels::assign_labels;
use super::specks::finds_fewer_specks;
use crate::Result;
use crate::backend::{Backend, Pairwise};
use crate::learn::augment::Augmentation;
use crate::learn::select::{Calibration, Tuned};
use crate::learn::set::TrainingSet;
use crate::learn::stages::Phase;
use crate::learn::steps::{FeatureSubset, Fitting, Hinge, Likelihood};
use crate::learn::trainer::Run;
use crate::learn::{Loss, Progress, Random, Settings};
use crate::model::Model;
use crate::unary::{FeatureBank, FeatureKind};

const ROUNDS: usize = 5;
/// The rounds end after this many in a row that are not kept.
const PATIENCE: usize = 2;
/// The tables of sampled pixels in a round, and the hinge steps after them.
const TABLES: usize = 2;
const STEPS: usize = 12;
/// What a step of smoothing or bias away from the usual must gain on one held-out image.
const TOLL: f64 = 0.04;
/// What a round must gain on one held-out image, where nothing else speaks for it.
const DEMAND: f64 = 0.02;
/// Where more than this share of the images look empty, a round must not find more in them.
const CLEAN_SET_SHARE: f64 = 0.25;
/// A round takes a random choice of the unlabelled images if they are more than this, or have more pixels.
const MAX_IMAGES: usize = 6000;
const MAX_PIXELS: usize = 150_000_000;

/// The images of a round, in order.
fn choose(set: &TrainingSet<'_>, rng: &mut Random) -> Vec<usize> {
    let (mut examples, mut pixels) = (set.store.unlabelled(), 0);
    examples.shuffle(rng);
    examples.truncate(MAX_IMAGES);
    examples.retain(|&example| {
        let has_room = pixels < MAX_PIXELS;
        pixels += set.store.summaries[example].whole.rect.area();
        has_room
    });
    examples.sort_unstable();
    examples
}

/// The model between rounds.
#[derive(Serialize, Deserialize)]
struct Student {
    model: Model,
    augmentation: Augmentation,
}

impl Student {
    /// The second half of a round: steps on labelled and unlabelled images together.
    ///
    /// A few labelled images cannot show that position carries over, so the initial model seldom has it. If they are
    /// aligned, there are now enough images to learn it, and the net starts anew.
    fn step<B: Backend>(
        &mut self,
        backend: &B,
        set: &TrainingSet<'_>,
        is_aligned: bool,
        settings: &Settings,
        pace: f32,
        rng: &mut Random,
    ) -> Result<()> {
        let (sampler, Model { bank, pairwise, .. }) = (set.train(), &self.model);
        let mut fitting = if is_aligned && settings.position && bank.kind == FeatureKind::Filters && !bank.position {
            self.augmentation.turn = false;
            let bank = FeatureBank { position: true, ..bank.clone() };
            let mut fresh = Fitting::new(
                backend,
                &sampler,
                bank,
                (settings.unary, FeatureSubset::All),
                self.augmentation,
                rng.fork(),
            )?;
            fresh.round(&sampler, 1.0)?;
            fresh
        } else {
            Fitting::resume(backend, Likelihood::new(self.model.clone(), &sampler, self.augmentation, rng.fork()))?
        };
        for _ in 0..TABLES {
            fitting.round(&sampler, pace)?;
        }
        self.model = Model { pairwise: *pairwise, ..fitting.fetch()?.wait()?.averaged() };
        if settings.loss != Loss::Log {
            let mut hinge = Hinge::new(self.model.clone(), set, self.augmentation, settings.pairwise, rng.fork());
            hinge.steps(backend, set, std::iter::repeat_n(pace, STEPS))?;
            self.model = hinge.averaged();
        }
        Ok(())
    }
}

/// The state between two rounds.
#[derive(Serialize, Deserialize)]
pub struct Rounds {
    initial: Tuned,
    evidence: LabelStatistics,
    student: Student,
    /// Whether aligned labels or a stated share have brought in what the initial model lacked.
    is_backed: bool,
    /// The model to take, and its round: 0 for the initial one.
    kept: (Tuned, usize),
    done: usize,
    rng: Random,
}

impl Rounds {
    pub fn new<B: Backend>(
        backend: &B,
        set: &TrainingSet<'_>,
        (initial, augmentation): (Tuned, Augmentation),
        seed: u64,
    ) -> Result<Self> {
        let evidence = LabelStatistics::gather(backend, set, &initial.model)?;
        // Smoothing that was tuned on an image or two may be strong enough to wipe out the objects of the others.
        let learned = initial.model.pairwise;
        let share = (evidence.thickness / evidence.doubt.sqrt() as f32 / learned.strength()).min(1.0);
        let pairwise = Pairwise::projected(learned.weights().map(|weight| share * weight));
        let student = Student { model: Model { pairwise, ..initial.model.clone() }, augmentation };
        let (kept, rng) = ((initial.clone(), 0), Random::seed_from_u64(seed));
        Ok(Self { initial, evidence, student, is_backed: false, kept, done: 0, rng })
    }

    /// Returns the model after the round that is kept, and that round's number.
    pub fn run<B: Backend>(mut self, set: &mut TrainingSet<'_>, run: &Run<'_, B>) -> Result<(Tuned, usize)> {
        while self.done < ROUNDS && self.done < self.kept.1 + PATIENCE {
            run.journal.keep(Phase::Rounds, &set.store, &self)?;
            self.next(set, run)?;
        }
        Ok(self.kept)
    }

    fn next<B: Backend>(&mut self, set: &mut TrainingSet<'_>, run: &Run<'_, B>) -> Result<()> {
        let (&Run { held_out, untrained, settings, progress, .. }, backend) = (run, run.held_out.backend);
        let Self { initial, evidence, student, rng, .. } = self;
        let (done, number) = (self.done as f32 / ROUNDS as f32, self.done + 1);
        progress(Progress::Unlabeled(done.into()));
        let unlabelled = choose(set, rng);
        let solved = solve(&set.store, untrained, evidence, &student.model, &unlabelled, settings.semi, number)?;
        let share = assign_labels(
            backend,
            &mut set.store,
            &unlabelled,
            &student.model,
            &solved,
            settings.semi.temperature,
            rng,
        )?;
        set.take_in(&unlabelled);
        student.step(backend, set, solved.is_aligned, settings, 1.0 - 0.7 * done, rng)?;
        let usual = Calibration::of_strength(evidence.thickness);
        let tuned = held_out.tune_near(&set.store, &student.model, usual, TOLL * evidence.doubt)?;
        student.model = tuned.model.clone();
        progress(Progress::Round(Round { foreground_fraction: share, held_out_iou: Some(tuned.iou), ..solved.round }));

        // Only a clear loss counts against a round that is backed. One with only its own labels must show a gain.
        // A backbone already knows more than alignment can tell.
        self.is_backed |= settings.semi.foreground_fraction.is_some()
            || (solved.is_aligned && !solved.round.is_mostly_empty() && initial.model.bank.probe.is_none());
        let least = if self.is_backed {
            initial.score - evidence.allowance(initial.score)
        } else {
            self.kept.0.score.max(initial.score + DEMAND * evidence.doubt)
        };
        let (may_be_clean, models) =
            (!self.is_backed && solved.round.empty_share > CLEAN_SET_SHARE, [&initial.model, &tuned.model]);
        if tuned.score > least
            && (!may_be_clean || finds_fewer_specks(backend, &set.store, evidence, &unlabelled, models)?)
        {
            self.kept = (tuned, number);
        }
        self.done = number;
        Ok(())
    }
}
