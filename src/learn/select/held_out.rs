//! Judging models on pixels that they have not been trained on.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calibration::MAX_SMOOTHING;
use super::{Calibration, Errors};
use crate::backend::{Backend, Canvas, Features, NO_EDGE, Pairwise, Shape, Window};
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts, Mask, Rect, VOID, View};
use crate::infer::stack;
use crate::learn::set::{HoldOut, Piece, Store, TrainingSet};
use crate::learn::{Metric, Settings};
use crate::loss::log_loss;
use crate::parallel::try_map;
use crate::unary::{FeatureBank, Unary};
use crate::{Model, Pending, Result, profile};

/// A model, and how it does on the held-out data.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tuned {
    pub model: Model,
    /// Where the search for its calibration ended. The next search starts there.
    pub calibration: Calibration,
    pub errors: Errors,
    /// None where it would mislead: against strokes, or on pixels that are trained on too.
    pub iou: Option<f64>,
}

/// The held-out pieces as one canvas.
pub struct HeldOut<'a, B: Backend> {
    pub(super) backend: &'a B,
    /// Each piece, with its first row in the canvas.
    pieces: Vec<(Piece, usize)>,
    /// The pixels of each image that [`Errors`] counts, and its true foreground and background.
    images: Vec<(Range<usize>, LabelCounts)>,
    pub(super) shape: Shape,
    labels: Vec<u8>,
    /// Void pixels keep their edges, as they do in prediction.
    pub(super) contrasts: B::Floats,
    metric: Metric,
    shows_iou: bool,
    /// The default calibration.
    pub usual: Calibration,
    pub(super) max_smoothing: i32,
}

/// Hands the pieces of a canvas to `work`, those of as many images at a time as may be in memory together.
fn in_groups<B: Backend>(
    store: &Store<'_>,
    mut pieces: &[(Piece, usize)],
    shape: Shape,
    features: impl Fn(&View, Rect) -> Result<Features<B>> + Sync,
    mut work: impl FnMut(&Canvas<'_, B>) -> Result<()>,
) -> Result<()> {
    while !pieces.is_empty() {
        let images = || pieces.chunk_by(|a, b| a.0.example == b.0.example);
        let images: Vec<_> = images().take(store.room_for(images().map(|own| own[0].0.example))).collect();
        let of_image = |own: &&[(Piece, usize)]| {
            let view = View::from(store.get(own[0].0.example)?.pyramid.clone());
            own.iter().map(|(piece, _)| features(&view, piece.rect)).collect::<Result<Vec<_>>>()
        };
        let tiles: Vec<_> = try_map(&images, of_image)?.into_iter().flatten().collect();
        let windows = tiles.iter().zip(pieces).map(|(features, &(piece, top))| Window::new(features, piece.rect, top));
        work(&Canvas { windows: windows.collect(), shape })?;
        pieces = &pieces[tiles.len()..];
    }
    Ok(())
}

/// The foreground's area for each edge of its outline. Smoothing of this strength weighs as much as a score of 1 does.
fn thickness(labels: &[u8], width: usize) -> f32 {
    let edges = |step: usize| labels.iter().zip(&labels[step..]).filter(|(a, b)| *a ^ *b == 1).count();
    match edges(1) + edges(width) {
        0 => 1.0,
        outline => LabelCounts::of(labels).foreground as f32 / outline as f32,
    }
}

impl<'a, B: Backend> HeldOut<'a, B> {
    pub fn new(
        backend: &'a B,
        set: &TrainingSet<'_>,
        held: &[Piece],
        bank: &FeatureBank,
        settings: &Settings,
    ) -> Result<Self> {
        let store = &set.store;
        let crop = |piece: &Piece| Ok(store.get(piece.example)?.mask.cropped(piece.rect));
        let masks = held.iter().map(crop).collect::<Result<Vec<Mask>>>()?;
        let (shape, labels, tops) = stack(&masks.iter().map(|mask| (mask, mask.frame())).collect::<Vec<_>>());
        let pieces: Vec<_> = held.iter().copied().zip(tops).collect();
        let image = |own: &[(Piece, usize)]| {
            let (last, top) = own[own.len() - 1];
            let pixels = own[0].1 * shape.width..(top + last.rect.height) * shape.width;
            (pixels.clone(), LabelCounts::of(&labels[pixels]))
        };
        let images = pieces.chunk_by(|a, b| set.split.image_of(&a.0) == set.split.image_of(&b.0)).map(image).collect();
        let mut contrasts = backend.filled(NO_EDGE, 2 * shape.pixels())?;
        let add_contrasts = |canvas: &Canvas<'_, B>| backend.contrast(canvas, None, &mut contrasts);
        in_groups(store, &pieces, shape, |view, _| bank.pixels(view), add_contrasts)?;
        let has_outlines = !store.positives().is_empty() || store.summaries.iter().any(|summary| summary.has_outlines);
        let strength = if settings.pairwise { thickness(&labels, shape.width) } else { 0.0 };
        Ok(Self {
            backend,
            pieces,
            images,
            shape,
            labels,
            contrasts,
            metric: settings.metric(),
            shows_iou: has_outlines && set.split.holds != HoldOut::Nothing,
            usual: Calibration::of_strength(strength),
            max_smoothing: if settings.pairwise { MAX_SMOOTHING } else { 0 },
        })
    }

    /// A model's scores on the canvas.
    pub(super) fn scores(&self, store: &Store<'_>, model: &Model) -> Result<B::Floats> {
        let (_stage, backend) = (profile::stage("scoring held-out pixels"), self.backend);
        let (unary, mut scores) = (model.unary(backend)?, backend.zeros(self.shape.pixels())?);
        let add_scores = |canvas: &Canvas<'_, B>| {
            scores = backend.add(&scores, &unary.forward(backend, canvas)?.0)?;
            Ok(())
        };
        in_groups(store, &self.pieces, self.shape, |view, tile| unary.features(view, tile), add_scores)?;
        Ok(scores)
    }

    /// How a model does as it is.
    pub fn judge(&self, store: &Store<'_>, model: &Model) -> Result<Tuned> {
        let (backend, scores) = (self.backend, self.scores(store, model)?);
        let labels = backend.cut(&mut backend.grid(self.shape, &self.contrasts, model.pairwise)?, &scores)?.labels;
        let (errors, iou) = self.measure(model.pairwise, 1.0, &scores, &labels)?.wait()?;
        Ok(Tuned { model: model.clone(), calibration: self.usual, errors, iou })
    }

    /// The errors and the IoU of a labelling that is best for some scores and weights, both divided by `strength`.
    pub(super) fn measure(
        &self,
        mix: Pairwise,
        strength: f32,
        scores: &B::Floats,
        labels: &B::Labels,
    ) -> Result<Pending<'_, (Errors, Option<f64>)>> {
        let (backend, shape) = (self.backend, self.shape);
        // Mean field starts from the labelling, since by itself it would not notice that smoothing has erased an object.
        let log_odds = || {
            let scores = backend.rescale(scores, 0.0, strength)?;
            let odds = backend.mean_field(shape, &self.contrasts, mix.times(strength), &scores, labels)?;
            backend.download(&odds, shape.pixels())
        };
        let odds = if self.metric == Metric::Likelihood { log_odds()? } else { Vec::new() };
        Ok(backend.fetch_labels(labels)?.map(move |found| {
            let (mut by_union, mut by_metric) = (Vec::new(), Vec::new());
            for (pixels, counts) in &self.images {
                let truth = &self.labels[pixels.clone()];
                let [missed, spurious] = count_errors(&found[pixels.clone()], truth);
                let by_iou = [missed + spurious, counts.foreground as f64 + spurious];
                by_union.push(by_iou);
                by_metric.push(match self.metric {
                    Metric::Iou => by_iou,
                    Metric::Accuracy => [missed + spurious, counts.known() as f64],
                    Metric::Likelihood => {
                        let known = odds[pixels.clone()].iter().zip(truth).filter(|(_, label)| **label != VOID);
                        [known.map(|(&odds, &label)| log_loss(odds, label)).sum(), counts.known() as f64]
                    }
                });
            }
            (Errors(by_metric), self.shows_iou.then(|| 1.0 - Errors(by_union).pooled()))
        }))
    }
}

/// The false negatives and false positives of a labelling.
pub fn count_errors(found: &[u8], truth: &[u8]) -> [f64; 2] {
    [[BACKGROUND, FOREGROUND], [FOREGROUND, BACKGROUND]].map(|[said, real]| {
        found.iter().zip(truth).map(|(&found, &truth)| u32::from((found == said) & (truth == real))).sum::<u32>().into()
    })
}
