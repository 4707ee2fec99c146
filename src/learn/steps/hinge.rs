//! Subgradient descent on the structured hinge.

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::crops::{CROP_SIDE, CropSampler};
use super::optimiser::{adam_state_for, averaged};
use crate::backend::{AdamState, Backend, Params};
use crate::data::ClassCounts;
use crate::learn::augment::Augmentation;
use crate::learn::set::TrainingSet;
use crate::learn::{Loss, Random, Trainer};
use crate::loss::{ClassTerm, Lbc, add_class_gradients, as_pairwise};
use crate::unary::Unary;
use crate::{Model, Pending, Result, profile};

const NET_RATE: f32 = 5e-4;
/// As a share of the smoothing at the start.
const PAIRWISE_RATE: f32 = 0.01;
const MAX_PIXELS: usize = 1 << 17;
/// Crops are drawn from this many times the pixels of a step.
const POOL_BATCHES: usize = 8;
pub const EPOCH_STEPS: usize = 24;

/// A class's PASCAL hinge grows with its pixels. Dividing by them makes the sum one for the mean of the classes' IoU.
fn weigh_equally<B: Backend>(terms: &mut [ClassTerm<B>], counts: &ClassCounts, shares: &[f64]) {
    let known = counts.known() as f64;
    // A few pixels of a class at the edge of a crop must not weigh as much as a whole class.
    let size = |class: u8| (counts.get(class) as f64).max(shares[usize::from(class)] * known);
    let even = known / terms.len() as f64;
    terms.iter_mut().for_each(|term| term.weight = (even / size(term.class)) as f32);
}

/// A model being fitted by the hinge, as it is between two stretches of steps.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Hinge<B: Backend> {
    model: Model,
    /// A source of batches for each loss in the set, and one for unlabelled images.
    sources: Vec<(Option<Loss>, CropSampler<B>)>,
    /// The margin of a path under the LBC loss.
    alpha: f64,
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
        for loss in set.losses().into_iter().map(|(loss, _)| Some(loss)).chain([None]) {
            let own = set.train_under(loss).pixels();
            if own > 0 {
                let share = (all / 8).min(set.store.scored_pixels(MAX_PIXELS)) as f64 * (own as f64 / all as f64);
                let pixels = (share as usize).max(own.min(CROP_SIDE * CROP_SIDE));
                // Each of several classes takes a cut of its own, so their steps have half the pixels.
                let batch = if model.classes.planes() > 1 { pixels.div_ceil(2) } else { pixels };
                sources.push((loss, CropSampler::new(augmentation, batch, POOL_BATCHES * pixels, rng.clone())));
                rng = Random::seed_from_u64(rng.random());
            }
        }
        Self {
            alpha: Lbc::alpha_for(model.pairwise),
            net: adam_state_for(&model),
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

    /// Takes a step at each share of the full rate, and returns the mean of their hinges for each pixel. Under losses
    /// that need no search, the host waits only once, after the last.
    pub fn steps(
        &mut self,
        trainer: &Trainer<'_, B>,
        set: &TrainingSet<'_>,
        paces: impl Iterator<Item = Result<f32>>,
    ) -> Result<f64> {
        let (_stage, backend) = (profile::stage("hinge steps"), trainer.backend);
        let mut unary = self.model.unary_with(backend, &self.net)?;
        let (mut pairwise, mut hinges) = (Params::new(backend, &self.pairwise)?, Vec::new());
        for pace in paces {
            let pace = pace?;
            hinges.push(self.add_gradients(trainer, set, (&mut unary, &mut pairwise))?);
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
        trainer: &Trainer<'a, B>,
        set: &TrainingSet<'_>,
        (unary, pairwise): (&mut impl Unary<B>, &mut Params<B>),
    ) -> Result<Pending<'a, f64>> {
        let (backend, mut hinges, mut pixels) = (trainer.backend, Vec::new(), 0);
        for (loss, crops) in &mut self.sources {
            let sampler = set.train_under(*loss);
            // IoU is flat without foreground, as when the only masks are negatives.
            let is_flat = *loss == Some(Loss::Pascal) && sampler.counts().foreground() == 0;
            let loss = if is_flat { Some(Loss::Hamming) } else { *loss };
            let (batch, classes) = crops.draw(backend, &sampler, &self.model.bank)?;
            let mut terms: Vec<_> =
                classes.into_iter().map(|class| batch.term(trainer, class, loss, self.alpha)).collect();
            if loss == Some(Loss::Pascal) && terms.len() > 1 {
                weigh_equally(&mut terms, &ClassCounts::of([&batch.truth[..]]), &sampler.shares());
            }
            hinges.push(add_class_gradients(backend, (unary, pairwise), &terms, &batch.canvas)?);
            pixels += batch.canvas.shape.pixels();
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
    use crate::backend::Canvas;
    use crate::data::{Classes, Example, Mask, Pyramid};
    use crate::experiment::scenes::scene;
    use crate::gpu::Gpu;
    use crate::learn::set::{HoldOut, Split, Store};
    use crate::loss::{Pascal, subgradient};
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
        let store = Store::new(std::slice::from_ref(&example), &Default::default(), &|_| Ok(())).unwrap();
        let mut set = TrainingSet::new(store, 0);
        set.split =
            Split { train: vec![set.store.summaries[0].whole.clone()], held: Vec::new(), holds: HoldOut::Nothing };
        let mut hinge = Hinge::new(model.clone(), &set, Augmentation::default(), true, Random::seed_from_u64(0));
        let paces = std::iter::repeat_n(20.0, 100).map(Ok).inspect(|_| assert_eq!(gpu.counters().waits, 0));
        hinge.steps(&Trainer::new(&gpu, &Default::default()), &set, paces).unwrap();
        assert_eq!(gpu.counters().waits, 1);
        assert!(hinge.pairwise.values().iter().all(|&weight| weight >= 0.0));
        // Scoring everything 0 already gives the whole margin, so only a hinge below that shows learning.
        let (before, after) = (objective(&model), objective(&hinge.averaged()));
        let blind = pascal.margin * example.mask().count(1) as f64;
        assert!(after < 0.5 * before.min(blind), "from {before} to {after}; {blind} needs no learning");
        assert_ne!(hinge.averaged().pairwise, model.pairwise);
    }

    #[test]
    fn gpu_steps_on_several_classes_never_wait_and_take_few_dispatches_for_each() {
        let (gpu, image, classes) =
            (Gpu::new().unwrap(), scene(48, 1).image().clone(), Classes::new(["a", "b", "c"]).unwrap());
        let mask = Mask::from_labels(48, (0..48 * 48).map(|pixel| (pixel % 48 / 16) as u8).collect());
        let model = Model::untrained_for(classes.clone(), &image, FeatureKind::Raw, UnaryKind::Linear, 0);
        let examples = [Example::new("thirds", image, mask).unwrap().with_classes(classes)];
        let set = TrainingSet::new(Store::new(&examples, &Default::default(), &|_| Ok(())).unwrap(), 0);
        let mut hinge = Hinge::new(model, &set, Augmentation::default(), true, Random::seed_from_u64(0));
        hinge.steps(&Trainer::new(&gpu, &Default::default()), &set, std::iter::repeat_n(1.0, 4).map(Ok)).unwrap();
        assert!(gpu.counters().waits == 1 && gpu.counters().dispatches <= 4 * 3 * 60, "{:?}", gpu.counters());
    }
}
