//! Searching for the smoothing and the bias that suit held-out data.

use std::collections::HashMap;

use super::{Calibration, Errors, HeldOut, Tuned};
use crate::backend::{Backend, Effort, Pairwise};
use crate::learn::set::Store;
use crate::{Model, Pending, Result, profile};

/// The held-out canvas under one model.
struct Search<'a, B: Backend> {
    held_out: &'a HeldOut<'a, B>,
    scores: B::Floats,
    mix: Pairwise,
    /// The edges without smoothing, and with a strength of 1. Dividing the scores by a strength gives the same cut as
    /// multiplying the edges, so one grid serves all, and each cut starts from the flow of the last.
    grids: [Option<B::Grid>; 2],
    known: HashMap<Calibration, (Errors, Option<f64>)>,
}

impl<B: Backend> HeldOut<'_, B> {
    /// Gives a model the usual calibration, or one that clearly beats it. The search is wide unless it has a `start`.
    pub fn tune(&self, store: &Store<'_>, model: &Model, start: Option<Calibration>) -> Result<Tuned> {
        let (scores, mix) = (self.scores(store, model)?, model.pairwise.mix());
        if self.classes.planes() > 1 {
            return self.tune_classes(&scores, model, start);
        }
        let _stage = profile::stage("tuning");
        let mut search = Search { held_out: self, scores, mix, grids: [None, None], known: HashMap::new() };
        let mut best = match start {
            Some(start) => search.best_of([self.usual, start])?,
            None => {
                // Climbing alone could stall where nothing is called foreground.
                let biases = (0..=16).chain(-8..0).map(|bias| Calibration { smoothing: 0, bias: 4 * bias });
                let plain = search.best_of(biases)?;
                let smoothings = (0..=self.max_smoothing.min(12)).step_by(3);
                search.best_of(
                    [self.usual].into_iter().chain(smoothings.map(|smoothing| Calibration { smoothing, ..plain })),
                )?
            }
        };
        for step in [2, 1] {
            best = search.climb(best, step)?;
        }
        let is_better = search.known[&best].0.clearly_beats(&search.known[&self.usual].0);
        let chosen = if is_better { best } else { self.usual };
        let (errors, iou) = search.known[&chosen].clone();
        Ok(Tuned { model: chosen.apply(model), calibration: best, errors, iou })
    }
}

impl<B: Backend> Search<'_, B> {
    /// Moves by steps of one size for as long as that gains.
    fn climb(&mut self, mut best: Calibration, step: i32) -> Result<Calibration> {
        loop {
            let before = best;
            for (smoothing, bias) in [(0, step), (0, -step), (step, 0), (-step, 0)] {
                let smoothing = (best.smoothing + smoothing).clamp(0, self.held_out.max_smoothing);
                best = self.best_of([best, Calibration { smoothing, bias: best.bias + bias }])?;
            }
            if best == before {
                return Ok(best);
            }
        }
    }

    /// The first of the candidates that have the least error.
    fn best_of(&mut self, candidates: impl IntoIterator<Item = Calibration>) -> Result<Calibration> {
        let (candidates, mut queued) = (candidates.into_iter().collect::<Vec<_>>(), Vec::new());
        let (held_out, backend) = (self.held_out, self.held_out.backend);
        for &candidate in candidates.iter().filter(|candidate| !self.known.contains_key(candidate)) {
            let smooths = candidate.smoothing > 0;
            let (mix, strength) = if smooths { (self.mix, candidate.strength()) } else { (Pairwise::default(), 1.0) };
            let scores = &backend.rescale(&self.scores, candidate.bias(), strength.recip())?;
            let grid = match &mut self.grids[usize::from(smooths)] {
                Some(grid) => grid,
                none => none.insert(backend.grid(held_out.shape, &held_out.contrasts, mix)?),
            };
            let measure = |labels: &_| held_out.measure(mix, strength, scores, labels);
            // Without smoothing any cut is exact, so many candidates can share one wait.
            let result = match smooths {
                true => Pending::ready(backend.cut_and_read(grid, scores, Effort::Normal, measure)?),
                false => measure(&backend.start_cut(grid, scores, Effort::Rough)?)?,
            };
            queued.push((candidate, result));
        }
        for (candidate, result) in queued {
            self.known.insert(candidate, result.wait()?);
        }
        let error = |candidate: &Calibration| self.known[candidate].0.pooled();
        Ok(candidates.into_iter().min_by(|a, b| error(a).total_cmp(&error(b))).expect("a candidate"))
    }
}
