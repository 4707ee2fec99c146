//! The 1-slack cutting-plane method (Joachims, Finley & Yu, 2009), with a cache of each example's planes.
//!
//! A new constraint is sought between the best weights so far and the solution of the quadratic programme, rather than
//! at that solution, which swings widely. It still cuts the solution off, unless the weights there are a new best.

use super::problem::planes_at;
use super::working_set::WorkingSet;
use super::{Fit, Plane, Problem, Solver};
use crate::Result;

/// The planes that are kept for each example, and the most constraints that are made from them between two passes.
const CACHED: usize = 40;
/// A pass is made where the cache promises this share of the gain that the gap leaves room for.
const PROMISE: f64 = 0.4;
/// The least share of the way from the best weights to the solution at which to look.
const MIN_STRIDE: f64 = 0.02;

/// Each example's planes, the last used first.
struct Cache(Vec<Vec<Plane>>);

impl Cache {
    fn add(&mut self, planes: Vec<Plane>) {
        for (cached, plane) in self.0.iter_mut().zip(planes).filter(|(cached, plane)| !cached.contains(plane)) {
            cached.insert(0, plane);
            cached.truncate(CACHED);
        }
    }

    /// The mean of each example's highest plane.
    fn most_violated(&mut self, weights: &[f64]) -> Plane {
        for cached in &mut self.0 {
            let highest = cached.iter().map(|plane| plane.at(weights)).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            cached[..=highest.map_or(0, |(index, _)| index)].rotate_right(1);
        }
        Plane::mean(self.0.iter().map(|cached| &cached[0]), weights.len())
    }
}

impl Solver {
    /// Runs until the duality gap is within the tolerance. `progress` hears of the best weights after each pass.
    pub fn cutting_plane(&self, problem: &impl Problem, progress: &dyn Fn(&Fit)) -> Result<Fit> {
        self.cutting_plane_with(problem, &mut |fit| {
            progress(fit);
            Ok(())
        })
    }

    /// The same, where `progress` can end it with an error.
    pub(crate) fn cutting_plane_with(
        &self,
        problem: &impl Problem,
        progress: &mut dyn FnMut(&Fit) -> Result<()>,
    ) -> Result<Fit> {
        let mut query = self.first_weights(problem)?;
        let mut cache = Cache(vec![vec![Plane::zero(query.len())]; problem.examples()]);
        let mut working = WorkingSet::new(query.len(), problem.non_negative(), self.cost);
        let mut best = Fit { weights: query.clone(), objective: f64::INFINITY, gap: None, passes: 0 };
        let (mut bound, mut stride) = (0f64, 0.1f64);
        loop {
            cache.add(planes_at(problem, &query)?);
            // Inference that is not exact may have missed a plane at the best weights, which it has found since.
            let old = self.objective(&best.weights, &cache.most_violated(&best.weights));
            best.objective = if best.passes == 0 { old } else { best.objective.max(old) };
            let mut plane = cache.most_violated(&query);
            let objective = self.objective(&query, &plane);
            stride = (stride * if objective < best.objective { 1.3 } else { 0.7 }).clamp(MIN_STRIDE, 1.0);
            if objective < best.objective {
                (best.weights, best.objective) = (query.clone(), objective);
            }
            for _ in 0..=CACHED {
                let (solution, dual) = working.solve_with(plane)?;
                bound = bound.max(dual);
                let pairs = best.weights.iter().zip(solution);
                query = pairs.map(|(best, solution)| best + stride * (solution - best)).collect();
                plane = cache.most_violated(&query);
                // The cache understates the objective. While even it shows little gain, a pass would show less.
                if self.objective(&query, &plane) < best.objective - PROMISE * stride * (best.objective - bound) {
                    break;
                }
            }
            let gap = (best.objective - bound).max(0.0);
            (best.gap, best.passes) = (Some(gap), best.passes + 1);
            progress(&best)?;
            if gap <= self.tolerance * best.objective || best.passes == self.passes {
                return Ok(best);
            }
        }
    }
}
