//! Fitting the strength of the smoothing and the threshold on pixels that the net has not seen.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::backend::{
    Backend, Canvas, Comparison, EDGE_TERMS, Effort, Features, NO_EDGE, Pairwise, Shape, Truth, Window,
};
use crate::data::{Mask, Rect, VOID, View};
use crate::infer::stack;
use crate::learn::set::{Piece, Store};
use crate::learn::{Metric, Settings};
use crate::loss::log_loss;
use crate::model::Model;
use crate::parallel::try_map;
use crate::unary::{FeatureBank, Unary};
use crate::{Pending, Result, profile};

/// The mix of edge terms when none has been learned.
const PRIOR_MIX: [f32; EDGE_TERMS] = [0.05, 0.3, 0.45, 0.2];
const BIAS_UNIT: f32 = 0.125;
/// The strongest smoothing, 45.
const MAX_SMOOTHING: i32 = 16;
/// What each step of smoothing must gain. More than is needed only brings small objects closer to being wiped out.
const SMOOTHING_TOLL: f64 = 2e-5;

/// The weights of strength 1 that are mixed as some learned ones are.
fn mix_of(learned: Pairwise) -> Pairwise {
    let mix = Pairwise::projected(std::array::from_fn(|term| learned.weights()[term] + 0.05 * PRIOR_MIX[term]));
    mix.times(mix.strength().recip())
}

/// A setting on the lattice that is searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Calibration {
    /// 0 for none. From 1, which is a strength of 1/4, every second step doubles it.
    smoothing: i32,
    /// In units of [`BIAS_UNIT`].
    bias: i32,
}

impl Calibration {
    /// The setting for a model that has taken the bias in.
    pub fn without_bias(self) -> Self {
        Self { bias: 0, ..self }
    }

    /// The setting with the smoothing nearest to a strength, and no bias.
    pub fn of_strength(strength: f32) -> Self {
        Self { smoothing: ((2.0 * (4.0 * strength).log2()).round() as i32 + 1).clamp(0, MAX_SMOOTHING), bias: 0 }
    }

    fn strength(self) -> f32 {
        if self.smoothing == 0 { 0.0 } else { 0.25 * ((self.smoothing - 1) as f32 / 2.0).exp2() }
    }

    fn steps_from(self, other: Self) -> f64 {
        f64::from((self.smoothing - other.smoothing).abs() + (self.bias - other.bias).abs())
    }

    fn bias(self) -> f32 {
        self.bias as f32 * BIAS_UNIT
    }
}

/// A model with its knobs set, and how it does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tuned {
    pub model: Model,
    pub calibration: Calibration,
    /// The metric, for which higher is better.
    pub score: f64,
    pub iou: f64,
}

/// The held-out windows as one canvas.
pub struct HeldOut<'a, B: Backend> {
    pub backend: &'a B,
    /// Each piece, with its first row in the canvas.
    pieces: Vec<(Piece, usize)>,
    shape: Shape,
    labels: Vec<u8>,
    truth: Truth<B>,
    /// Void pixels keep their edges, as they do in prediction.
    contrasts: B::Floats,
    metric: Metric,
    most_smoothing: i32,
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

impl<'a, B: Backend> HeldOut<'a, B> {
    pub fn new(
        backend: &'a B,
        store: &Store<'_>,
        held: &[Piece],
        bank: &FeatureBank,
        settings: &Settings,
    ) -> Result<Self> {
        let crop = |piece: &Piece| Ok(store.get(piece.example)?.mask.cropped(piece.rect));
        let masks = held.iter().map(crop).collect::<Result<Vec<Mask>>>()?;
        let (shape, labels, tops) = stack(&masks.iter().map(|mask| (mask, mask.frame())).collect::<Vec<_>>());
        let truth = Truth::new(backend, &labels)?;
        let pieces: Vec<_> = held.iter().copied().zip(tops).collect();
        let mut contrasts = backend.filled(NO_EDGE, 2 * shape.pixels())?;
        in_groups(
            store,
            &pieces,
            shape,
            |view, _| bank.pixels(view),
            |canvas| backend.contrast(canvas, None, &mut contrasts),
        )?;
        Ok(Self {
            backend,
            pieces,
            shape,
            labels,
            truth,
            contrasts,
            metric: settings.metric(),
            most_smoothing: if settings.pairwise { MAX_SMOOTHING } else { 0 },
        })
    }

    /// Sets a model's knobs, searching near `start`, or widely without one.
    pub fn tune(&self, store: &Store<'_>, model: &Model, start: Option<Calibration>) -> Result<Tuned> {
        self.climb(self.search(store, model)?, model, start)
    }

    /// The same where each step away from `usual` must gain `toll`, since the held-out data is too little to trust.
    pub fn tune_near(&self, store: &Store<'_>, model: &Model, usual: Calibration, toll: f64) -> Result<Tuned> {
        let usual = Calibration { smoothing: usual.smoothing.min(self.most_smoothing), ..usual };
        let tuned = self.climb(Search { usual, toll, ..self.search(store, model)? }, model, Some(usual))?;
        Ok(Tuned { score: tuned.score + toll * tuned.calibration.steps_from(usual), ..tuned })
    }

    fn climb(&self, mut search: Search<'_, B>, model: &Model, start: Option<Calibration>) -> Result<Tuned> {
        let _stage = profile::stage("tuning");
        let mut calibration = start.unwrap_or_default();
        if start.is_none() {
            // Climbing alone could stall where nothing is called foreground.
            calibration = search
                .best_of((-8..=16).map(|bias| Calibration { smoothing: 0, bias: 4 * bias }).chain([calibration]))?;
            calibration = search.best_of(
                (0..=self.most_smoothing.min(12)).step_by(3).map(|smoothing| Calibration { smoothing, ..calibration }),
            )?;
        }
        for step in [2, 1] {
            loop {
                let before = calibration;
                for (smoothing, bias) in [(0, step), (0, -step), (step, 0), (-step, 0)] {
                    let next = Calibration {
                        smoothing: (calibration.smoothing + smoothing).clamp(0, self.most_smoothing),
                        bias: calibration.bias + bias,
                    };
                    calibration = search.best_of([calibration, next])?;
                }
                if calibration == before {
                    break;
                }
            }
        }
        let mut model = Model { pairwise: mix_of(model.pairwise).times(calibration.strength()), ..model.clone() };
        model.net.shift(calibration.bias());
        Ok(Tuned { model, calibration, score: search.score(calibration), iou: search.known[&calibration].iou })
    }

    /// Scores the canvas.
    pub fn search(&self, store: &Store<'_>, model: &Model) -> Result<Search<'_, B>> {
        let (_stage, backend) = (profile::stage("scoring held-out pixels"), self.backend);
        let (unary, mut scores) = (model.unary(backend)?, backend.zeros(self.shape.pixels())?);
        let add_scores = |canvas: &Canvas<'_, B>| {
            scores = backend.add(&scores, &unary.forward(backend, canvas)?.0)?;
            Ok(())
        };
        in_groups(store, &self.pieces, self.shape, |view, tile| unary.features(view, tile), add_scores)?;
        Ok(Search {
            canvas: self,
            scores,
            learned: model.pairwise,
            grids: Vec::new(),
            known: HashMap::new(),
            usual: Calibration::default(),
            toll: 0.0,
        })
    }
}

/// How the best labelling under some setting does.
#[derive(Clone, Copy)]
struct Measures {
    metric: f64,
    iou: f64,
}

/// The canvas under one model.
pub struct Search<'a, B: Backend> {
    canvas: &'a HeldOut<'a, B>,
    scores: B::Floats,
    learned: Pairwise,
    /// The grid of each mix of edge terms so far. Each cut starts from the flow of the last.
    grids: Vec<(Pairwise, B::Grid)>,
    known: HashMap<Calibration, Measures>,
    usual: Calibration,
    toll: f64,
}

impl<'a, B: Backend> Search<'a, B> {
    /// The metric of the model as it is, with something added to the scores of each piece.
    pub fn score_with(&mut self, added: impl Fn(&Piece) -> Vec<f32>) -> Result<f64> {
        let HeldOut { backend, shape, pieces, .. } = self.canvas;
        let mut all = vec![0.0; shape.pixels()];
        for (piece, top) in pieces {
            let rows = Rect { x: 0, y: *top, ..piece.rect }.of_mut(&mut all, shape.width);
            rows.zip(added(piece).chunks(piece.rect.width)).for_each(|(row, added)| row.copy_from_slice(added));
        }
        Ok(self.judge(self.learned, 1.0, &backend.add(&self.scores, &backend.upload(&all)?)?)?.wait()?.metric)
    }

    /// The best candidate. Of equals, the first that is nearest to no bias.
    fn best_of(&mut self, candidates: impl IntoIterator<Item = Calibration>) -> Result<Calibration> {
        let (candidates, mut queued) = (candidates.into_iter().collect::<Vec<_>>(), Vec::new());
        for &calibration in &candidates {
            if !self.known.contains_key(&calibration) && queued.iter().all(|(other, _)| *other != calibration) {
                let (mix, strength) = match calibration.smoothing {
                    0 => (Pairwise::default(), 1.0),
                    _ => (mix_of(self.learned), calibration.strength()),
                };
                let scores = self.canvas.backend.rescale(&self.scores, calibration.bias(), strength.recip())?;
                queued.push((calibration, self.judge(mix, strength, &scores)?));
            }
        }
        for (calibration, measures) in queued {
            self.known.insert(calibration, measures.wait()?);
        }
        let mut best = (f64::NEG_INFINITY, Calibration::default());
        for calibration in candidates {
            let score = self.score(calibration);
            if score > best.0 || (score == best.0 && calibration.bias.abs() < best.1.bias.abs()) {
                best = (score, calibration);
            }
        }
        Ok(best.1)
    }

    /// The metric of a setting that has been measured, less its tolls.
    fn score(&self, calibration: Calibration) -> f64 {
        self.known[&calibration].metric
            - SMOOTHING_TOLL * f64::from(calibration.smoothing)
            - self.toll * calibration.steps_from(self.usual)
    }

    /// Measures the best labelling of scores that have been divided by `strength`, under edges of a fixed `mix`.
    /// That is the best one under the whole weights too, and so one grid and its flow serve every strength.
    fn judge(&mut self, mix: Pairwise, strength: f32, scores: &B::Floats) -> Result<Pending<'a, Measures>> {
        let (canvas, backend) = (self.canvas, self.canvas.backend);
        let index = self.grids.iter().take_while(|(other, _)| *other != mix).count();
        if index == self.grids.len() {
            self.grids.push((mix, backend.grid(canvas.shape, &canvas.contrasts, mix)?));
        }
        let (grid, measure) = (&mut self.grids[index].1, |labels: &_| canvas.measure(mix, strength, scores, labels));
        // Without smoothing any cut is exact, so many settings can share one wait.
        if mix.strength() == 0.0 {
            return measure(&backend.start_cut(grid, scores, Effort::Rough)?);
        }
        backend.cut_and_read(grid, scores, Effort::Normal, measure).map(Pending::ready)
    }
}

impl<B: Backend> HeldOut<'_, B> {
    fn measure(
        &self,
        mix: Pairwise,
        strength: f32,
        scores: &B::Floats,
        labels: &B::Labels,
    ) -> Result<Pending<'_, Measures>> {
        let Self { backend, shape, ref truth, ref contrasts, metric, .. } = *self;
        let counts = truth.counts();
        let tally = backend.fetch_tally(Comparison { shape, scores, contrasts, truth, labels }, None)?;
        let measures = tally.map(move |tally| {
            let [missed, spurious] = tally.errors();
            let (iou, accuracy) =
                (1.0 - counts.loss(missed, spurious), 1.0 - (missed + spurious) / counts.known() as f64);
            Measures { metric: if metric == Metric::Iou { iou } else { accuracy }, iou }
        });
        if metric != Metric::Likelihood {
            return Ok(measures);
        }
        let (pairwise, scores) = (mix.times(strength), &backend.rescale(scores, 0.0, strength)?);
        // From the best labelling, since mean field would not notice that smoothing has wiped an object out.
        let odds =
            backend.download(&backend.mean_field(shape, contrasts, pairwise, scores, labels)?, shape.pixels())?;
        let known = odds.iter().zip(&self.labels).filter(|(_, label)| **label != VOID);
        let likelihood = -known.map(|(&odds, &label)| log_loss(odds, label)).sum::<f64>() / counts.known() as f64;
        Ok(measures.map(move |measures| Measures { metric: likelihood, ..measures }))
    }
}
