//! A linear segmenter and a fixed set of canvases, as a [`Problem`].

use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::{Fit, Plane, Problem, Solver};
use crate::backend::{Backend, EDGE_TERMS, Pairwise};
use crate::data::{BACKGROUND, FOREGROUND};
use crate::learn::augment::Augmentation;
use crate::learn::set::{Piece, TrainingSet, counts_of};
use crate::learn::steps::{Batch, PreparedPiece};
use crate::learn::{Random, Trainer};
use crate::loss::{ClassTerm, Lbc, subgradient};
use crate::parallel::try_map;
use crate::unary::Unary;
use crate::{Model, Result};

/// The features of at most this many pixels are held.
const MAX_PIXELS: usize = 2_000_000;
/// The duality gap at which to stop, as a share of the objective.
pub const TOLERANCE: f64 = 0.01;

/// The net's parameters and then the pairwise weights are the weights.
struct Canvases<'a, B: Backend> {
    backend: &'a B,
    model: &'a Model,
    batches: Vec<(Batch<'a, B>, ClassTerm<B>)>,
    smooths: bool,
    /// Makes the mean hinge one for each pixel of the rarer label, so that one `C` suits every set.
    scale: f64,
}

impl<B: Backend> Canvases<'_, B> {
    fn model(&self, weights: &[f64]) -> Model {
        let mut model = self.model.clone();
        let (net, pairwise) = weights.split_at(model.net.parameters().len());
        model.net.parameters_mut().iter_mut().zip(net).for_each(|(parameter, &weight)| *parameter = weight as f32);
        model.pairwise =
            Pairwise::projected(std::array::from_fn(|term| pairwise.get(term).map_or(0.0, |&weight| weight as f32)));
        model
    }

    fn joined(&self, net: &[f32], pairwise: [f32; EDGE_TERMS], scale: f64) -> Vec<f64> {
        net.iter().chain(&pairwise).take(self.dimensions()).map(|&value| scale * f64::from(value)).collect()
    }
}

impl<B: Backend> Problem for Canvases<'_, B> {
    fn dimensions(&self) -> usize {
        self.non_negative().end
    }

    fn non_negative(&self) -> Range<usize> {
        let first = self.model.net.parameters().len();
        first..first + if self.smooths { EDGE_TERMS } else { 0 }
    }

    fn examples(&self) -> usize {
        self.batches.len()
    }

    fn most_violating(&self, example: usize, weights: &[f64]) -> Result<Plane> {
        let model = self.model(weights);
        let (mut net, (Batch { canvas, .. }, ClassTerm { truth, margin, .. })) =
            (model.unary(self.backend)?, &self.batches[example]);
        let slope = subgradient(self.backend, (&mut net, model.pairwise), &**margin, canvas, truth)?;
        let gradient = net.params().download_gradient(self.backend)?;
        Ok(Plane { loss: self.scale * slope.loss, slope: self.joined(&gradient, slope.pairwise, self.scale) })
    }
}

/// All training pieces, or a random share of those with foreground and of those without.
fn chosen(set: &TrainingSet<'_>, rng: &mut Random) -> Vec<Piece> {
    let mut pieces = set.split.train.clone();
    let share = MAX_PIXELS as f64 / pieces.iter().map(|piece| piece.rect.area() as f64).sum::<f64>();
    pieces.shuffle(rng);
    let (full, empty): (Vec<_>, Vec<_>) = pieces.into_iter().partition(|piece| piece.counts.foreground() > 0);
    let first = |pieces: Vec<Piece>| {
        let count = (share * pieces.len() as f64).ceil() as usize;
        pieces.into_iter().take(count)
    };
    let mut pieces: Vec<Piece> = first(full).chain(first(empty)).collect();
    pieces.sort_by_key(|piece| piece.example);
    pieces
}

/// Fits a linear model by a method of [`Solver`], from its present weights and with the present positive examples.
pub fn fit_linear<B: Backend>(
    trainer: &Trainer<'_, B>,
    set: &TrainingSet<'_>,
    model: &Model,
    passes: usize,
    progress: &mut dyn FnMut(&Fit) -> Result<()>,
) -> Result<Model> {
    let (backend, settings) = (trainer.backend, trainer.settings);
    let rng = &mut Random::seed_from_u64(settings.seed);
    let pieces = chosen(set, rng);
    let (sampler, rng) = (set.train(), &*rng);
    let varied = try_map(&pieces, |piece| sampler.vary(piece, Augmentation::default(), &mut rng.clone()))?;
    let residents = PreparedPiece::all(backend, &model.bank, varied)?;
    let batch = |(piece, prepared): (&Piece, _)| {
        let (prepared, loss): (&PreparedPiece<B>, _) = (prepared, set.store.summaries[piece.example].loss);
        let batch = Batch::new(vec![(prepared, prepared.mask.frame())]);
        let term = batch.term(trainer, FOREGROUND, loss, Lbc::alpha_for(model.pairwise));
        (batch, term)
    };
    let counts = counts_of(&pieces);
    let canvases = Canvases {
        backend,
        model,
        batches: pieces.iter().zip(&residents).map(batch).collect(),
        smooths: settings.pairwise,
        scale: pieces.len() as f64 / counts.get(FOREGROUND).min(counts.get(BACKGROUND)).max(1) as f64,
    };
    let solver = Solver {
        cost: settings.cost,
        passes,
        tolerance: TOLERANCE,
        start: Some(canvases.joined(model.net.parameters(), model.pairwise.weights(), 1.0)),
        ..Solver::default()
    };
    Ok(canvases.model(&solver.cutting_plane_with(&canvases, progress)?.weights))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Cpu;
    use crate::experiment::scenes::scene;
    use crate::learn::set::Store;
    use crate::learn::{Loss, Settings};
    use crate::unary::{FeatureKind, UnaryKind};

    #[test]
    fn cutting_plane_and_subgradient_reach_the_same_objective() {
        // Objects that are a little redder than the rest, under noise that smoothing helps with.
        let tinted = |seed: u64| {
            let (scene, mut pixels) = (scene(32, seed), scene(32, seed + 9).image().pixels());
            pixels.indexed_iter_mut().for_each(|((y, x, channel), value)| {
                *value += 0.2 * f32::from(channel == 0) * f32::from(scene.mask().labels()[32 * y + x]);
            });
            crate::data::Example::new("tinted", crate::data::Image::new(pixels).unwrap(), scene.mask().clone()).unwrap()
        };
        let examples: Vec<_> = (0..4).map(tinted).collect();
        let (store, rng) =
            (Store::new(&examples, &Settings::default(), &|_| Ok(())).unwrap(), &mut Random::seed_from_u64(0));
        let model = Model::untrained(examples[0].image(), FeatureKind::Raw, UnaryKind::Linear, 0);
        let frame = examples[0].mask().frame();
        let varied = (0..4).map(|example| Augmentation::default().apply(&store.get(example).unwrap(), frame, &[], rng));
        let residents = PreparedPiece::all(&Cpu, &model.bank, varied.collect()).unwrap();
        let batches = residents
            .iter()
            .map(|resident| {
                let batch = Batch::new(vec![(resident, resident.rect)]);
                let term = batch.term(&Trainer::new(&Cpu, &Settings::default()), FOREGROUND, Some(Loss::Hamming), 0.0);
                (batch, term)
            })
            .collect();
        let canvases = Canvases { backend: &Cpu, model: &model, batches, smooths: true, scale: 1.0 / 300.0 };

        let solver = Solver::default();
        let (planes, steps) =
            (solver.cutting_plane(&canvases, &|_| {}).unwrap(), solver.subgradient(&canvases, &|_| {}).unwrap());
        let (gap, blind) = (planes.gap.unwrap(), solver.cost * 2.0 * 1024.0 / 300.0);
        assert!(gap <= 0.001 * planes.objective && planes.objective < 0.5 * blind, "{planes:?}");
        assert!((planes.objective - gap..1.01 * planes.objective).contains(&steps.objective), "{planes:?} {steps:?}");
        for fit in [planes, steps] {
            let pairwise = &fit.weights[canvases.non_negative()];
            assert!(pairwise.iter().all(|&weight| weight >= 0.0) && pairwise.iter().sum::<f64>() > 0.1, "{fit:?}");
        }
    }
}
