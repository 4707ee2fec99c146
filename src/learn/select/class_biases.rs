//! A bias for each of several classes, fitted to the mean IoU of some pixels without smoothing.

use super::calibration::BIAS_UNIT;
use crate::data::Classes;

/// A bias is at most this many of [`BIAS_UNIT`] either way.
const MAX_STEPS: usize = 24;
/// Each bias is fitted this many times, with the others held.
const SWEEPS: usize = 2;

/// Some known pixels.
pub struct Sample<'a> {
    pub classes: &'a Classes,
    /// A plane for each label.
    pub scores: &'a [f32],
    pub labels: &'a [u8],
    /// What a pixel of each label counts.
    pub weights: &'a [f64],
}

impl Sample<'_> {
    /// The label of each pixel that scores best under some biases, and its score. One label may be left out.
    pub fn best(&self, biases: &[f32], without: Option<u8>) -> (Vec<u8>, Vec<f32>) {
        let (mut labels, mut best) = (vec![0; self.labels.len()], vec![f32::MIN; self.labels.len()]);
        let planes = (0..=u8::MAX).zip(self.scores.chunks(self.labels.len().max(1)).zip(biases));
        for (class, (plane, bias)) in planes.filter(|(class, _)| Some(*class) != without) {
            for ((label, best), score) in labels.iter_mut().zip(&mut best).zip(plane) {
                *label = if score + bias > *best { class } else { *label };
                *best = best.max(score + bias);
            }
        }
        (labels, best)
    }

    /// The biases of the highest mean IoU, of at most `limit` either way. A class that no pixel has keeps a bias of 0.
    pub fn fit_biases(&self, limit: f32) -> Vec<f32> {
        let mut totals = vec![0.0; self.weights.len()];
        self.labels.iter().for_each(|&label| totals[usize::from(label)] += self.weights[usize::from(label)]);
        let mut biases = vec![0.0; totals.len()];
        for class in (0..totals.len()).cycle().take(SWEEPS * totals.len()).filter(|&class| totals[class] > 0.0) {
            biases[class] = self.best_bias(class, &biases, &totals, limit);
        }
        biases
    }

    /// As the bias of a class rises, it takes one pixel after another from that pixel's best rival.
    fn best_bias(&self, class: usize, biases: &[f32], totals: &[f64], limit: f32) -> f32 {
        let (rivals, rival_scores) = self.best(biases, Some(class as u8));
        // For each step and each label: the change in the pixels that are given it, and in those that rightly are.
        let mut changes = vec![vec![[0.0; 2]; totals.len()]; 2 * MAX_STEPS + 2];
        let own = &self.scores[class * self.labels.len()..];
        for (((&rival, rival_score), score), &truth) in rivals.iter().zip(rival_scores).zip(own).zip(self.labels) {
            let step = (((rival_score - score) / BIAS_UNIT + (MAX_STEPS + 1) as f32) as usize).min(2 * MAX_STEPS + 1);
            for (step, label, sign) in [(0, rival.into(), 1.0), (step, rival.into(), -1.0), (step, class, 1.0)] {
                let (change, weight) = (&mut changes[step][label], sign * self.weights[usize::from(truth)]);
                change[0] += weight;
                change[1] += if label == usize::from(truth) { weight } else { 0.0 };
            }
        }
        let (mut counts, mut best) = (vec![[0.0; 2]; totals.len()], (f64::MIN, 0.0f32));
        for (step, changes) in changes[..=2 * MAX_STEPS].iter().enumerate() {
            counts.iter_mut().flatten().zip(changes.iter().flatten()).for_each(|(count, change)| *count += change);
            let present = self.classes.scored().map(usize::from).filter(|&label| totals[label] > 0.0);
            let iou: f64 =
                present.map(|label| counts[label][1] / (totals[label] + counts[label][0] - counts[label][1])).sum();
            let bias = (step as f32 - MAX_STEPS as f32) * BIAS_UNIT;
            // Of biases that do equally well, the smallest is taken.
            let merit = iou - 1e-4 * f64::from(bias.abs());
            best = if merit > best.0 && bias.abs() <= limit { (merit, bias) } else { best };
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_that_scores_too_low_is_lifted_and_an_absent_one_is_left() {
        let (classes, labels) = (&Classes::new(["a", "b", "c"]).unwrap(), &[0, 0, 0, 1]);
        let scores = [[2.0, 2.0, 2.0, 1.0], [-1.0, -1.0, -1.0, 0.0], [-9.0; 4]].concat();
        let sample = Sample { classes, scores: &scores, labels, weights: &[1.0; 3] };
        assert!(sample.fit_biases(0.25).iter().all(|bias| bias.abs() <= 0.25));
        let biases = sample.fit_biases(f32::MAX);
        assert_eq!((&sample.best(&biases, None).0[..], biases[2]), (&labels[..], 0.0));
    }
}
