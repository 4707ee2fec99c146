//! Fitting a linear model by the cutting-plane method. Around weak labels, that is the concave-convex procedure.

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::Result;
use crate::backend::Backend;
use crate::learn::augment::Augmentation;
use crate::learn::select::Tuned;
use crate::learn::set::TrainingSet;
use crate::learn::solver::fit_linear;
use crate::learn::trainer::Run;
use crate::learn::weak::Guide;
use crate::learn::{Epoch, Fit, Progress};

/// How often the positive examples of weak labels are found, and solved for.
const LATENT_ROUNDS: usize = 2;
/// The most passes, unless they are given.
const MAX_PASSES: usize = 400;

/// The state between two solutions.
#[derive(Serialize, Deserialize)]
pub struct Passes {
    tuned: Tuned,
    augmentation: Augmentation,
    /// The solutions so far, and their passes.
    solved: usize,
    earlier: usize,
}

impl Passes {
    pub fn new(tuned: Tuned, augmentation: Augmentation) -> Self {
        Self { tuned, augmentation, solved: 0, earlier: 0 }
    }

    pub fn run<B: Backend>(mut self, set: &mut TrainingSet<'_>, run: &Run<'_, B>) -> Result<(Tuned, Augmentation)> {
        let Run { held_out, settings, journal, progress, .. } = *run;
        let most = settings.epochs.unwrap_or(MAX_PASSES);
        let rounds = if set.latent_pixels() > 0 { LATENT_ROUNDS.min(most) } else { 1 };
        for round in self.solved..rounds {
            journal.keep(Phase::Fit, &set.store, &self)?;
            set.relabel(held_out.backend, Guide::Model(&self.tuned.model))?;
            let report = |fit: &Fit| {
                let gap = fit.gap.map(|gap| gap / fit.objective.max(f64::MIN_POSITIVE));
                // The gap falls about geometrically, to a hundredth.
                let done = gap.map_or(0.0, |gap| gap.log(0.01).clamp(0.0, 1.0));
                progress(Progress::Epochs((round as f64 + done) / rounds as f64));
                let (epoch, objective) = (self.earlier + fit.passes, fit.objective);
                progress(Progress::Epoch(Epoch { epoch, objective, held_out_iou: None, duality_gap: gap }));
            };
            let passes = (most - self.earlier) / (rounds - round);
            let (model, fit) = fit_linear(held_out.backend, set, &self.tuned.model, (settings, passes), &report)?;
            self.tuned = held_out.tune(&set.store, &model, None)?;
            (self.solved, self.earlier) = (round + 1, self.earlier + fit.passes);
        }
        Ok((self.tuned, self.augmentation))
    }
}
