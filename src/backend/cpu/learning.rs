//! The slopes of losses, and the optimiser's step.

use pulp::{Arch, Simd};

use super::Cpu;
use crate::backend::params::{MEMORY, MOMENTUM};
use crate::backend::{AdamStep, Params};
use crate::data::VOID;

pub fn log_loss_slopes(scores: &[f32], labels: &[u8], offset: f32) -> Vec<f32> {
    scores.iter().zip(labels).map(|(score, &label)| 1.0 / (1.0 + (-score - offset).exp()) - f32::from(label)).collect()
}

pub fn error_slopes(truth: &[u8], labels: &[u8]) -> Vec<f32> {
    let slope = |(&known, &label): (&u8, &u8)| if known == VOID { 0.0 } else { f32::from(label) - f32::from(known) };
    truth.iter().zip(labels).map(slope).collect()
}

#[allow(clippy::needless_lifetimes, reason = "the macro makes a struct of the arguments")]
#[pulp::with_simd(adam = Arch::new())]
#[inline(always)]
pub fn adam_with<'a, S: Simd>(_simd: S, params: &'a mut Params<Cpu>, step: AdamStep) {
    let (values, len) = (&mut params.values[..], params.gradient.len());
    let (moments, decays) = params.state.split_at_mut(2 * len);
    let (means, squares) = moments.split_at_mut(len);
    // Equal lengths spare the loop its bounds checks.
    let (values, gradient, averages, decays) =
        (&mut values[..len], &mut params.gradient[..], &mut params.average[..len], &decays[..len]);
    for index in 0..len {
        let slope = std::mem::take(&mut gradient[index]);
        // The tiny constants keep the moments of dead units out of the slow subnormal range.
        means[index] = MOMENTUM * means[index] + (1.0 - MOMENTUM) * slope + 1e-25;
        squares[index] = MEMORY * squares[index] + (1.0 - MEMORY) * slope * slope + 1e-25;
        let moved = values[index] - step.step_size * means[index] / (squares[index].sqrt() + 1e-6);
        values[index] = (moved * (1.0 - step.decay_rate * decays[index])).max(step.floor);
        averages[index] += step.average_weight * (values[index] - averages[index]);
    }
}
