//! The slopes of losses, and the optimiser's step.

use pulp::{Arch, Simd};

use super::Cpu;
use super::columns::softmax;
use super::lanes::MAX_LANES;
use crate::backend::params::{MEMORY, MOMENTUM};
use crate::backend::{AdamStep, ClassScores, Params};
use crate::data::VOID;

pub fn log_loss_slopes(scores: &[f32], labels: &[u8], offset: f32) -> Vec<f32> {
    scores.iter().zip(labels).map(|(score, &label)| 1.0 / (1.0 + (-score - offset).exp()) - f32::from(label)).collect()
}

pub fn softmax_slopes(scores: &[f32], labels: &[u8], offsets: &[f32]) -> Vec<f32> {
    let (rows, mut slopes) = (scores.len() / offsets.len(), scores.to_vec());
    // The vector kernel takes whole vectors of rows.
    let padded = rows.next_multiple_of(MAX_LANES);
    let mut chances = vec![0.0; padded * offsets.len()];
    for ((chances, scores), offset) in chances.chunks_mut(padded).zip(scores.chunks(rows)).zip(offsets) {
        chances.iter_mut().zip(scores).for_each(|(chance, score)| *chance = score + offset);
    }
    softmax(&mut chances, padded);
    for (class, (slopes, chances)) in slopes.chunks_mut(rows).zip(chances.chunks(padded)).enumerate() {
        for ((slope, chance), &label) in slopes.iter_mut().zip(chances).zip(labels) {
            *slope = chance - f32::from(usize::from(label) == class);
        }
    }
    slopes
}

pub fn class_margins(ClassScores { scores, planes, class }: ClassScores<'_, Cpu>) -> Vec<f32> {
    let mut planes: Vec<&[f32]> = scores.chunks(scores.len() / planes).collect();
    let own = planes.remove(class.into());
    let mut margins = vec![f32::MAX; own.len()];
    for plane in planes {
        for ((margin, own), other) in margins.iter_mut().zip(own).zip(plane) {
            *margin = margin.min(own - other);
        }
    }
    margins
}

/// Of rivals that tie, the first takes the slope.
pub fn add_margin_slopes(all: ClassScores<'_, Cpu>, margin_slopes: &[f32], weight: f32, slopes: &mut [f32]) {
    let (pixels, class) = (margin_slopes.len(), usize::from(all.class));
    for (pixel, slope) in margin_slopes.iter().enumerate().filter(|(_, slope)| **slope != 0.0) {
        let others = (0..all.planes).filter(|&plane| plane != class).map(|plane| plane * pixels + pixel);
        let rival = others.reduce(|best, other| if all.scores[other] > all.scores[best] { other } else { best });
        slopes[class * pixels + pixel] += weight * slope;
        slopes[rival.expect("two planes")] -= weight * slope;
    }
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
