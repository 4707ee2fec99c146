//! Searching for the smoothing and the biases that suit held-out data of several classes.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::{Calibration, Errors, HeldOut, Sample, Tuned};
use crate::backend::{Backend, Effort, Pairwise};
use crate::data::{ConfusionMatrix, MAX_SCORES, VOID};
use crate::infer::{Cutter, Potts};
use crate::learn::Metric;
use crate::{Model, Result, profile};

/// Biases are fitted on about this many pixels at most, and on fewer where there are many classes.
const MAX_SAMPLE: usize = 1 << 16;
/// To judge them, the images are divided into this many groups.
const FOLDS: usize = 4;
/// A bias may be this large if there is a held-out image for each class, and grows with their number. A few images
/// can agree on large biases that ruin all others.
const BIAS_FOR_AN_IMAGE: f32 = 0.5;

/// The held-out canvas on the host, under one model.
struct Search<'a, B: Backend> {
    held_out: &'a HeldOut<'a, B>,
    scores: Vec<f32>,
    contrasts: Vec<f32>,
}

impl<B: Backend> HeldOut<'_, B> {
    fn on_host(&self, scores: &B::Floats) -> Result<Search<'_, B>> {
        let (backend, pixels) = (self.backend, self.shape.pixels());
        let scores = backend.fetch(scores, self.classes.planes() * pixels)?;
        let (scores, contrasts) = scores.zip(backend.fetch(&self.contrasts, 2 * pixels)?).wait()?;
        Ok(Search { held_out: self, scores, contrasts })
    }

    pub(super) fn judge_classes(&self, scores: &B::Floats, pairwise: Pairwise) -> Result<(Errors, Option<f64>)> {
        self.on_host(scores)?.measure(pairwise, &vec![0.0; self.classes.planes()])
    }

    /// Labelling several classes takes many cuts, so a search that has a `start` keeps its smoothing.
    pub(super) fn tune_classes(&self, scores: &B::Floats, model: &Model, start: Option<Calibration>) -> Result<Tuned> {
        let (_stage, search) = (profile::stage("tuning"), self.on_host(scores)?);
        let biases = search.biases().unwrap_or_else(|| vec![0.0; self.classes.planes()]);
        let measure =
            |smoothing: i32| search.measure(Calibration { smoothing, bias: 0 }.apply(model).pairwise, &biases);
        let first = start.unwrap_or(self.usual).smoothing;
        let (mut known, mut best) = (HashMap::from([(first, measure(first)?)]), first);
        for step in [-2, 2].into_iter().filter(|_| start.is_none()) {
            loop {
                let next = (best + step).clamp(0, self.max_smoothing);
                if known.contains_key(&next) {
                    break;
                }
                known.insert(next, measure(next)?);
                if known[&next].0.pooled() >= known[&best].0.pooled() {
                    break;
                }
                best = next;
            }
        }
        let smoothing = if known[&best].0.clearly_beats(&known[&first].0) { best } else { first };
        let (calibration, (errors, iou)) = (Calibration { smoothing, bias: 0 }, known[&smoothing].clone());
        let mut model = calibration.apply(model);
        model.net.shift(&biases);
        Ok(Tuned { model, calibration, errors, iou })
    }
}

impl<B: Backend> Search<'_, B> {
    /// The scores and the labels of some pixels.
    fn rows(&self, pixels: &[usize]) -> (Vec<f32>, Vec<u8>) {
        let truth = &self.held_out.labels;
        let scores = self.scores.chunks(truth.len()).flat_map(|plane| pixels.iter().map(|&pixel| plane[pixel]));
        (scores.collect(), pixels.iter().map(|&pixel| truth[pixel]).collect())
    }

    fn fit_biases(&self, pixels: &[usize]) -> Vec<f32> {
        let ((scores, labels), classes) = (self.rows(pixels), &self.held_out.classes);
        let limit = BIAS_FOR_AN_IMAGE * self.held_out.images.len() as f32 / classes.planes() as f32;
        Sample { classes, scores: &scores, labels: &labels, weights: &vec![1.0; classes.planes()] }.fit_biases(limit)
    }

    /// The biases that suit the held-out images, if they are clearly better than none. A bias for each class can fit
    /// the quirks of a few images, so each image is judged under biases that were fitted on others.
    fn biases(&self) -> Option<Vec<f32>> {
        let HeldOut { labels: truth, classes, images, metric, .. } = self.held_out;
        if *metric != Metric::Iou {
            return None;
        }
        let known = truth.iter().filter(|&&label| label != VOID).count();
        // An odd step does not fall on the same columns of every row of a block.
        let step = known.div_ceil(MAX_SAMPLE.min(MAX_SCORES / 32 / classes.planes())) | 1;
        let of_image =
            |pixels: &Range<usize>| pixels.clone().filter(|&pixel| truth[pixel] != VOID).step_by(step).collect();
        let images: Vec<Vec<usize>> = images.iter().map(of_image).collect();
        // A single image has no others. The rule for choosing asks much of it.
        let fit_without = |fold: usize| {
            let others = images.iter().enumerate().filter(|(index, _)| index % FOLDS != fold || images.len() == 1);
            self.fit_biases(&others.flat_map(|(_, pixels)| pixels).copied().collect::<Vec<_>>())
        };
        let fitted: Vec<Vec<f32>> = (0..FOLDS.min(images.len())).into_par_iter().map(fit_without).collect();
        let errors = |biases: &[Vec<f32>]| {
            let of_image = |(pixels, biases): (&Vec<usize>, &Vec<f32>)| {
                let (scores, labels) = self.rows(pixels);
                let found = Sample { classes, scores: &scores, labels: &labels, weights: &[] }.best(biases, None).0;
                ConfusionMatrix::of_labels(&found, &labels, classes).per_class(classes)
            };
            Errors::of_iou(&images.iter().zip(biases.iter().cycle()).map(of_image).collect::<Vec<_>>())
        };
        errors(&fitted)
            .clearly_beats(&errors(&[vec![0.0; classes.planes()]]))
            .then(|| self.fit_biases(&images.concat()))
    }

    fn measure(&self, pairwise: Pairwise, biases: &[f32]) -> Result<(Errors, Option<f64>)> {
        let HeldOut { backend, shape, .. } = *self.held_out;
        let mut scores = self.scores.clone();
        for (plane, bias) in scores.chunks_mut(shape.pixels()).zip(biases) {
            plane.iter_mut().for_each(|score| *score += bias);
        }
        let weights = &pairwise.weigh(self.contrasts.clone());
        let potts = Potts { shape, scores: &scores, weights, heaviest: pairwise.strength() };
        let found = potts.solve(&Cutter { backend, effort: Effort::Normal, side: None }, &[])?;
        Ok(self.held_out.errors_of(&found.labels, None))
    }
}
