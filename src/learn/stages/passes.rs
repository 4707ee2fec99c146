//! Fitting a linear model by the cutting-plane method. Around weak labels, that is the concave-convex procedure.

use serde::{Deserialize, Serialize};

use crate::learn::run::Run;
use crate::learn::select::Tuned;
use crate::learn::solver::{TOLERANCE, fit_linear};
use crate::learn::weak::{Guide, RELABELLINGS};
use crate::learn::{DEFAULT_EPOCHS, Epoch, Fit};
use crate::{Backend, Result};

/// The most passes, unless they are given.
const MAX_PASSES: usize = 400;

/// The state between two solutions.
#[derive(Serialize, Deserialize)]
pub struct Passes {
    tuned: Tuned,
    solutions: usize,
}

impl Passes {
    pub fn new(tuned: Tuned) -> Self {
        Self { tuned, solutions: 0 }
    }

    /// Finds the positive examples, and solves for them. Returns the model if that was the last solution.
    pub fn next<B: Backend>(&mut self, run: &mut Run<'_, '_, B>) -> Result<Option<Tuned>> {
        let (trainer, earlier) = (run.trainer, run.history.epochs.len());
        let most = if run.is_short { DEFAULT_EPOCHS } else { trainer.settings.epochs.unwrap_or(MAX_PASSES) };
        let solutions = if run.set.latent_pixels() > 0 { RELABELLINGS.min(most) } else { 1 };
        run.set.relabel(trainer.backend, Guide::Model(&self.tuned.model))?;
        let mut epochs = Vec::new();
        let mut report = |fit: &Fit| {
            let gap = fit.gap.map(|gap| gap / fit.objective.max(f64::MIN_POSITIVE));
            let epoch =
                Epoch { epoch: earlier + fit.passes, objective: fit.objective, held_out_iou: None, duality_gap: gap };
            epochs.push(epoch);
            // The gap falls about geometrically.
            let done = gap.map_or(0.0, |gap| gap.log(TOLERANCE).clamp(0.0, 1.0));
            run.report_work(1.0 + (self.solutions as f64 + done) / solutions as f64)?;
            run.report_epoch(epoch)
        };
        let passes = (most - earlier) / (solutions - self.solutions);
        let model = fit_linear(trainer, run.set, &self.tuned.model, passes, &mut report)?;
        run.history.epochs.append(&mut epochs);
        self.tuned = run.tune(&model, None)?;
        self.solutions += 1;
        Ok((self.solutions == solutions).then(|| self.tuned.clone()))
    }
}
