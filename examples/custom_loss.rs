//! Trains a model and a loss of one's own with holseg's learners.
//!
//!     cargo run --release --example custom_loss
//!
//! The task is to find where a noisy signal steps down. The loss is the distance from the true step, which is no sum
//! over single decisions.

use holseg::Result;
use holseg::learn::{Plane, Problem, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const LENGTH: usize = 40;

/// Two channels for each position, of which only the first shows the step, and where the step is.
struct Signal {
    samples: Vec<[f64; 2]>,
    step: usize,
}

impl Signal {
    fn draw(rng: &mut Xoshiro256PlusPlus) -> Self {
        let step = rng.random_range(0..=LENGTH);
        let mut noise = || rng.random_range(-1.0..1.0);
        Self { samples: (0..LENGTH).map(|at| [f64::from(at < step) + noise(), noise()]).collect(), step }
    }

    /// The model: the sums of both channels before a step, and its position.
    fn features(&self, step: usize) -> [f64; 3] {
        let sum = |channel: usize| self.samples[..step].iter().map(|sample| sample[channel]).sum();
        [sum(0), sum(1), step as f64]
    }

    /// The loss.
    fn loss(&self, step: usize) -> f64 {
        step.abs_diff(self.step) as f64
    }

    /// The step with the best score, plus a share of the loss.
    fn best(&self, weights: &[f64], share: f64) -> usize {
        let score = |step: usize| self.features(step).iter().zip(weights).map(|(a, b)| a * b).sum::<f64>();
        let value = |&step: &usize| score(step) + share * self.loss(step);
        (0..=LENGTH).max_by(|a, b| value(a).total_cmp(&value(b))).unwrap_or(0)
    }
}

struct Steps(Vec<Signal>);

impl Problem for Steps {
    fn dimensions(&self) -> usize {
        3
    }

    fn examples(&self) -> usize {
        self.0.len()
    }

    fn most_violating(&self, example: usize, weights: &[f64]) -> Result<Plane> {
        let signal = &self.0[example];
        let rival = signal.best(weights, 1.0);
        let slope = signal.features(rival).into_iter().zip(signal.features(signal.step)).map(|(a, b)| a - b);
        Ok(Plane { loss: signal.loss(rival), slope: slope.collect() })
    }
}

fn main() -> Result<()> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let [train, test] = [(); 2].map(|()| Steps((0..200).map(|_| Signal::draw(rng)).collect()));
    let solver = Solver::default();
    for (learner, fit) in [
        ("cutting plane", solver.cutting_plane(&train, &|_| {})?),
        ("subgradient", solver.subgradient(&train, &|_| {})?),
    ] {
        let error = test.0.iter().map(|signal| signal.loss(signal.best(&fit.weights, 0.0))).sum::<f64>() / 200.0;
        println!(
            "{learner}: objective {:.2} after {} passes, weights {:.2?}, test error {error:.2}",
            fit.objective, fit.passes, fit.weights
        );
    }
    Ok(())
}
