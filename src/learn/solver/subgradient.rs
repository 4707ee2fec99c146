//! Subgradient descent on a [`Problem`], by the steps that train a segmenter.

use super::problem::planes_at;
use super::{Fit, Plane, Problem, Solver};
use crate::Result;
use crate::backend::{AdamState, Cpu, Params};

impl Solver {
    /// Takes one step for each pass, with a rate that falls to nothing. `progress` hears of the best weights so far.
    pub fn subgradient(&self, problem: &impl Problem, progress: &dyn Fn(&Fit)) -> Result<Fit> {
        let widened = |weights: &[f32]| weights.iter().map(|&weight| f64::from(weight)).collect::<Vec<_>>();
        let first: Vec<f32> = self.first_weights(problem)?.iter().map(|&weight| weight as f32).collect();
        let mut params = Params::new(&Cpu, &AdamState::plain(&first))?;
        let mut best = Fit { weights: Vec::new(), objective: f64::INFINITY, gap: None, passes: 0 };
        for pass in 1..=self.passes {
            let mut query = widened(if pass == self.passes { &params.average } else { &params.values });
            query[problem.non_negative()].iter_mut().for_each(|weight| *weight = weight.max(0.0));
            let plane = Plane::mean(planes_at(problem, &query)?.iter(), query.len());
            params.gradient =
                query.iter().zip(&plane.slope).map(|(weight, slope)| (weight + self.cost * slope) as f32).collect();
            let objective = self.objective(&query, &plane);
            if objective < best.objective {
                (best.weights, best.objective) = (query, objective);
            }
            best.passes = pass;
            progress(&best);
            params.step(&Cpu, (self.rate * (1.0 - pass as f64 / self.passes as f64).powi(2)) as f32)?;
            params.values[problem.non_negative()].iter_mut().for_each(|weight| *weight = weight.max(0.0));
        }
        Ok(best)
    }
}
