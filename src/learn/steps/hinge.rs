//! Subgradient descent on the structured hinge.

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::crops::CropSampler;
use super::optimiser::{adam_state_for, averaged};
use super::{Batch, Weak};
use crate::backend::{AdamState, Backend, Canvas, EDGE_TERMS, Pairwise, Params, Truth};
use crate::error::ensure;
use crate::infer::{Field, contrasts_of};
use crate::learn::augment::Augmentation;
use crate::learn::set::TrainingSet;
use crate::learn::{Loss, Random};
use crate::loss::{Margin, Objective, StructuredHinge, as_pairwise};
use crate::model::Model;
use crate::unary::Unary;
use crate::{Pending, Result, profile};

const NET_RATE: f32 = 5e-4;
/// As a share of the smoothing at the start.
const PAIRWISE_RATE: f32 = 0.01;
const AVERAGED_STEPS: i32 = 60;
/// The most pixels in a step, and the fewest if there are that many.
const MAX_PIXELS: usize = 1 << 17;
const MIN_PIXELS: usize = 1 << 12;

/// The structured hinge of one canvas, and its slope.
pub struct Subgradient {
    /// `max_y [f(x, y) + Δ(y)] − f(x, y*)`.
    pub hinge: f64,
    /// The `Δ(y)` in that.
    pub loss: f64,
    /// With respect to the pairwise weights.
    pub pairwise: [f32; EDGE_TERMS],
}

fn check_one_plane<B: Backend>(unary: &impl Unary<B>) -> Result<()> {
    ensure!(unary.planes() == 1, "a margin takes one score for each pixel, but the unary gives {}", unary.planes());
    Ok(())
}

/// Scores a canvas, searches for the labelling that most violates the margin, and differentiates its hinge. The slope
/// in the unary's weights is added to their gradient.
pub fn subgradient<B: Backend>(
    backend: &B,
    (unary, pairwise): (&mut impl Unary<B>, Pairwise),
    margin: &dyn Margin<B>,
    canvas: &Canvas<'_, B>,
    truth: &[u8],
) -> Result<Subgradient> {
    check_one_plane(unary)?;
    let (scores, trace) = unary.forward(backend, canvas)?;
    let field = Field::new(backend, canvas, scores, pairwise, truth)?;
    let rival = margin.most_violating(backend, &field)?;
    unary.backward(backend, canvas, trace, &backend.error_slopes(&field.truth, &rival.labels)?)?;
    Ok(Subgradient {
        hinge: rival.hinge,
        loss: rival.hinge - rival.tally.preference(pairwise),
        pairwise: rival.tally.edges.map(|sum| -sum as f32),
    })
}

/// The same as a step of training does it, under a [`StructuredHinge`]. Both slopes are added to their gradients.
pub fn add_hinge_gradient<'a, B: Backend>(
    backend: &'a B,
    (unary, pairwise): (&mut impl Unary<B>, &mut Params<B>),
    margin: &dyn Margin<B>,
    canvas: &Canvas<'_, B>,
    truth: &[u8],
) -> Result<Pending<'a, f64>> {
    check_one_plane(unary)?;
    let truth = Truth::new(backend, truth)?;
    let contrasts = contrasts_of(backend, canvas, Some(&truth))?;
    let (scores, trace) = unary.forward(backend, canvas)?;
    let hinge =
        StructuredHinge { margin, shape: canvas.shape, contrasts, truth, pairwise }.evaluate(backend, scores)?;
    unary.backward(backend, canvas, trace, &hinge.slopes)?;
    Ok(hinge.value)
}

/// A model being fitted by the hinge, as it is between two stretches of steps.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Hinge<B: Backend> {
    model: Model,
    /// A source of batches for each loss in the set, and one for unlabelled images.
    sources: Vec<(Option<Loss>, CropSampler<B>)>,
    weak: Weak,
    net: AdamState,
    pairwise: AdamState,
    /// 0 if the pairwise weights stay zero.
    pairwise_rate: f32,
}

impl<B: Backend> Hinge<B> {
    pub fn new(
        model: Model,
        set: &TrainingSet<'_>,
        augmentation: Augmentation,
        learns_pairwise: bool,
        mut rng: Random,
    ) -> Self {
        let (all, mut sources) = (set.train().pixels(), Vec::new());
        for loss in
            [Loss::Pascal, Loss::Hamming, Loss::ZeroOne, Loss::Lbc, Loss::Fullness].map(Some).into_iter().chain([None])
        {
            let own = set.train_under(loss).pixels();
            if own > 0 {
                let share = (all / 8).min(MAX_PIXELS) as f64 * (own as f64 / all as f64);
                sources.push((
                    loss,
                    CropSampler::new(augmentation, (share as usize).max(own.min(MIN_PIXELS)), rng.clone()),
                ));
                rng = Random::seed_from_u64(rng.random());
            }
        }
        Self {
            weak: Weak::new(&model, set.store.fullness),
            net: adam_state_for(&model, AVERAGED_STEPS),
            pairwise: AdamState::plain(&model.pairwise.weights()).non_negative(),
            pairwise_rate: if learns_pairwise { PAIRWISE_RATE * model.pairwise.strength().max(1.0) } else { 0.0 },
            model,
            sources,
        }
    }

    /// About how many pixels a step takes.
    pub fn batch_pixels(&self) -> usize {
        self.sources.iter().map(|(_, crops)| crops.batch_pixels).sum()
    }

    /// Makes anew what a checkpoint that it was read from leaves out.
    pub fn restore(&mut self, backend: &B, set: &TrainingSet<'_>) -> Result<()> {
        let bank = &self.model.bank;
        self.sources.iter_mut().try_for_each(|(loss, crops)| crops.restore(backend, &set.train_under(*loss), bank))
    }

    /// Takes a step at each share of the full rate, and returns the mean of their hinges for each pixel. Under losses
    /// that need no search, the host waits only once, after the last.
    pub fn steps(&mut self, backend: &B, set: &TrainingSet<'_>, paces: impl Iterator<Item = f32>) -> Result<f64> {
        let _stage = profile::stage("hinge steps");
        let mut unary = self.model.unary_with(backend, &self.net)?;
        let (mut pairwise, mut hinges) = (Params::new(backend, &self.pairwise)?, Vec::new());
        for pace in paces {
            hinges.push(self.add_gradients(backend, set, (&mut unary, &mut pairwise))?);
            unary.params().step(backend, pace * NET_RATE)?;
            pairwise.step(backend, pace * self.pairwise_rate)?;
            backend.submit()?;
        }
        (self.net, self.pairwise) = unary.params().fetch(backend)?.zip(pairwise.fetch(backend)?).wait()?;
        let steps = hinges.len() as f64;
        Ok(hinges.into_iter().map(Pending::wait).sum::<Result<f64>>()? / steps)
    }

    /// Adds the slopes on a new batch of each loss, and gives their hinge for each pixel.
    fn add_gradients<'a>(
        &mut self,
        backend: &'a B,
        set: &TrainingSet<'_>,
        (unary, pairwise): (&mut impl Unary<B>, &mut Params<B>),
    ) -> Result<Pending<'a, f64>> {
        let (mut hinges, mut pixels) = (Vec::new(), 0);
        for (loss, crops) in &mut self.sources {
            let sampler = set.train_under(*loss);
            // IoU is flat without foreground, as when the only masks are negatives.
            let is_flat = *loss == Some(Loss::Pascal) && sampler.counts().foreground == 0;
            let loss = if is_flat { Some(Loss::Hamming) } else { *loss };
            let Batch { canvas, truth, margin } =
                Batch::new(&crops.draw(backend, &sampler, &self.model.bank)?, loss, self.weak);
            hinges.push(add_hinge_gradient(backend, (unary, pairwise), &*margin, &canvas, &truth)?);
            pixels += canvas.shape.pixels();
        }
        Ok(Pending::new(move || Ok(hinges.into_iter().map(Pending::wait).sum::<Result<f64>>()? / pixels as f64)))
    }

    /// The model with the running average of its net.
    pub fn averaged(&self) -> Model {
        let pairwise = as_pairwise(self.pairwise.values());
        Model { pairwise, ..averaged(&self.model, &self.net) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Pyramid;
    use crate::experiment::scenes::scene;
    use crate::gpu::Gpu;
    use crate::learn::set::{HoldOut, Split, Store};
    use crate::loss::Pascal;
    use crate::unary::{FeatureKind, UnaryKind};

    #[test]
    fn gpu_hinge_steps_never_wait_and_lower_the_objective_without_a_warm_start() {
        let (gpu, example, pascal) = (Gpu::new().unwrap(), scene(48, 1), Pascal { margin: 4.0 });
        let (image, frame) = (example.image(), example.image().frame());
        let model = Model::untrained(image, FeatureKind::Filters, UnaryKind::Mlp, 0);
        let features = model.bank.features(&Pyramid::new(image).into(), frame).unwrap();
        let objective = |model: &Model| {
            let (weights, canvas) =
                ((&mut model.unary(&gpu).unwrap(), model.pairwise), Canvas::stack([(&features, frame)]));
            subgradient(&gpu, weights, &pascal, &canvas, example.mask().labels()).unwrap().hinge
        };
        let store = Store::new(std::slice::from_ref(&example), &Default::default(), &|_| {}).unwrap();
        let split = Split { train: vec![store.summaries[0].whole], held: Vec::new(), holds: HoldOut::Nothing };
        let set = TrainingSet { store, split };
        let mut hinge = Hinge::new(model.clone(), &set, Augmentation::default(), true, Random::seed_from_u64(0));
        let paces = std::iter::repeat_n(20.0, 100).inspect(|_| assert_eq!(gpu.counters().waits, 0));
        hinge.steps(&gpu, &set, paces).unwrap();
        assert_eq!(gpu.counters().waits, 1);
        assert!(hinge.pairwise.values().iter().all(|&weight| weight >= 0.0));
        // Scoring everything 0 already gives the whole margin, so only a hinge below that shows learning.
        let (before, after) = (objective(&model), objective(&hinge.averaged()));
        let blind = pascal.margin * example.mask().count(1) as f64;
        assert!(after < 0.5 * before.min(blind), "from {before} to {after}; {blind} needs no learning");
        assert_ne!(hinge.averaged().pairwise, model.pairwise);
    }
}
