//! A slow and simple search under the PASCAL loss, to measure the fast one against.

use crate::Result;
use crate::backend::{Backend, Cpu, LabelBias};
use crate::infer::Field;
use crate::loss::Pascal;

/// The largest hinge found by exact cuts over a grid of rewards for false negatives and false positives.
///
/// Each reward takes `steps` values from 0 to the margin, which no message exceeds, closer together near 0.
pub fn swept_hinge(field: &Field<Cpu>, pascal: Pascal, steps: usize) -> Result<f64> {
    let counts = field.truth.counts();
    let reward = |step: usize| pascal.margin * (step as f64 / (steps - 1) as f64).powi(2);
    let (mut grid, mut best) = (field.grid(&Cpu)?, 0f64);
    for missed in 0..steps {
        for spurious in 0..steps {
            let rewards = LabelBias::rewarding([reward(missed), reward(spurious)]);
            let scores = Cpu.add_label_bias(&field.scores, &field.truth, rewards)?;
            let tally = field.tally(&Cpu, &Cpu.cut(&mut grid, &scores)?.labels)?;
            let loss = counts.loss(tally.missed as f64, tally.spurious as f64);
            best = best.max(tally.preference(field.pairwise) + pascal.scale(counts) * loss);
        }
    }
    Ok(best)
}
