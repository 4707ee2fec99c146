//! Judging models on pixels that they have not been trained on.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calibration::MAX_SMOOTHING;
use super::{Calibration, Errors};
use crate::backend::{Backend, Canvas, Features, NO_EDGE, Pairwise, Shape, Window};
use crate::data::{ClassCounts, Classes, ConfusionMatrix, Mask, Rect, VOID, View};
use crate::infer::stack;
use crate::learn::set::{HoldOut, Piece, Store, TrainingSet};
use crate::learn::{Metric, Settings};
use crate::loss::log_loss;
use crate::parallel::try_map;
use crate::unary::{FeatureBank, Unary};
use crate::{Model, Pending, Result, profile};

/// The usual smoothing of several classes whose labels show no outlines.
const SMOOTHING_OF_STROKES: f32 = 8.0;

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
    /// The pixels of each image that [`Errors`] counts.
    pub(super) images: Vec<Range<usize>>,
    pub(super) classes: Classes,
    pub(super) shape: Shape,
    pub(super) labels: Vec<u8>,
    /// Void pixels keep their edges, as they do in prediction.
    pub(super) contrasts: B::Floats,
    pub(super) metric: Metric,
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
        let windows = tiles.iter().zip(pieces).map(|(features, (piece, top))| Window::new(features, piece.rect, *top));
        work(&Canvas { windows: windows.collect(), shape })?;
        pieces = &pieces[tiles.len()..];
    }
    Ok(())
}

/// A class's area for each edge of its outline, in the geometric mean of the classes. Smoothing of this strength weighs
/// as much as a score of 1 does.
fn thickness(labels: &[u8], width: usize, classes: &Classes) -> f32 {
    let (areas, mut outlines) = (ClassCounts::of([labels]), [0usize; 256]);
    let edges = [1, width].into_iter().flat_map(|step| labels.iter().zip(&labels[step..]));
    for (&a, &b) in edges.filter(|(a, b)| a != b && **a != VOID && **b != VOID) {
        outlines[usize::from(a)] += 1;
        outlines[usize::from(b)] += 1;
    }
    let outlined = classes.scored().filter(|&label| outlines[usize::from(label)] > 0);
    let logarithms: Vec<f32> =
        outlined.map(|label| (areas.get(label) as f32 / outlines[usize::from(label)] as f32).ln()).collect();
    (logarithms.iter().sum::<f32>() / logarithms.len().max(1) as f32).exp()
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
        let pieces: Vec<_> = held.iter().cloned().zip(tops).collect();
        let image = |own: &[(Piece, usize)]| {
            let (last, top) = &own[own.len() - 1];
            own[0].1 * shape.width..(top + last.rect.height) * shape.width
        };
        let images = pieces.chunk_by(|a, b| set.split.image_of(&a.0) == set.split.image_of(&b.0)).map(image).collect();
        let mut contrasts = backend.filled(NO_EDGE, 2 * shape.pixels())?;
        let add_contrasts = |canvas: &Canvas<'_, B>| backend.contrast(canvas, None, &mut contrasts);
        in_groups(store, &pieces, shape, |view, _| bank.pixels(view), add_contrasts)?;
        let has_outlines = !store.positives().is_empty() || store.summaries.iter().any(|summary| summary.has_outlines);
        let strength = match (settings.pairwise, store.classes.planes(), has_outlines) {
            (false, ..) => 0.0,
            (_, 1, _) => thickness(&labels, shape.width, &store.classes),
            // One strength must serve all classes, and the thin ones suffer most from too much.
            (.., true) => thickness(&labels, shape.width, &store.classes) / 2.0,
            (.., false) => SMOOTHING_OF_STROKES,
        };
        Ok(Self {
            backend,
            pieces,
            images,
            classes: store.classes.clone(),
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
        let (unary, mut scores) = (model.unary(backend)?, backend.zeros(self.classes.planes() * self.shape.pixels())?);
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
        let (errors, iou) = if self.classes.planes() > 1 {
            self.judge_classes(&scores, model.pairwise)?
        } else {
            let cut = backend.cut(&mut backend.grid(self.shape, &self.contrasts, model.pairwise)?, &scores)?;
            self.measure(model.pairwise, 1.0, &scores, &cut.labels)?.wait()?
        };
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
        let odds = (self.metric == Metric::Likelihood).then(log_odds).transpose()?;
        Ok(backend.fetch_labels(labels)?.map(move |found| self.errors_of(&found, odds.as_deref())))
    }

    /// The errors and the IoU of a labelling. Likelihood needs each pixel's log odds, and without them accuracy stands in.
    pub(super) fn errors_of(&self, found: &[u8], odds: Option<&[f32]>) -> (Errors, Option<f64>) {
        let (mut per_class, mut per_pixel) = (Vec::new(), Vec::new());
        for pixels in &self.images {
            let truth = &self.labels[pixels.clone()];
            let matrix = ConfusionMatrix::of_labels(&found[pixels.clone()], truth, &self.classes);
            let [wrong, known] = matrix.errors().map(|count| count as f64);
            let loss = odds.map(|odds| {
                let known = odds[pixels.clone()].iter().zip(truth).filter(|(_, label)| **label != VOID);
                known.map(|(&odds, &label)| log_loss(odds, label)).sum()
            });
            per_class.push(matrix.per_class(&self.classes));
            per_pixel.push([loss.unwrap_or(wrong), known]);
        }
        let by_iou = Errors::of_iou(&per_class);
        let iou = self.shows_iou.then(|| 1.0 - by_iou.pooled());
        (if self.metric == Metric::Iou { by_iou } else { Errors(per_pixel) }, iou)
    }
}
