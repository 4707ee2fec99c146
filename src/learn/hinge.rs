//! Subgradient descent on the structured hinge.

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::adam::{Adam, Descent};
use super::augment::Augmentation;
use super::batch::{Batch, Weak};
use super::crops::Crops;
use super::training_set::TrainingSet;
use super::{Loss, Random};
use crate::Result;
use crate::backend::{Backend, Shape, Window};
use crate::infer::{Field, Margin};
use crate::model::{EDGE_TERMS, Model, Net, Pairwise};

const NET_RATE: f32 = 5e-4;
/// As a share of the smoothing at the start.
const PAIRWISE_RATE: f32 = 0.01;
const AVERAGED_STEPS: i32 = 60;
/// The most pixels in a step, and the fewest if there are that many.
const MOST_PIXELS: usize = 1 << 17;
const LEAST_PIXELS: usize = 1 << 12;

/// The structured hinge of one canvas, and its slope.
pub struct Subgradient {
    /// `max_y [f(x, y) + Δ(y)] − f(x, y*)`.
    pub hinge: f64,
    /// The `Δ(y)` in that.
    pub loss: f64,
    /// With respect to the net's parameters.
    pub net: Vec<f32>,
    /// With respect to the pairwise weights.
    pub pairwise: [f32; EDGE_TERMS],
}

/// Scores a canvas, finds the labelling that most violates the margin, and differentiates its hinge.
pub fn subgradient<B: Backend>(
    backend: &B,
    (net, pairwise): (&Net, Pairwise),
    margin: &dyn Margin<B>,
    windows: &[Window<'_, B>],
    shape: Shape,
    truth: &[u8],
) -> Result<Subgradient> {
    let field = Field::new(backend, net, pairwise, windows, shape, truth)?;
    let rival = margin.most_violating(backend, &field)?;
    Ok(Subgradient {
        hinge: rival.hinge,
        loss: rival.hinge - rival.tally.preference(pairwise),
        net: backend.hinge_gradient(net, windows, shape.width, &field.truth, &rival.labels)?,
        pairwise: rival.tally.edges.map(|sum| -sum as f32),
    })
}

/// A model being fitted by the hinge.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Hinge<B: Backend> {
    model: Model,
    /// A source of batches for each loss in the set, and one for unlabelled images.
    sources: Vec<(Option<Loss>, Crops<B>)>,
    weak: Weak,
    optimiser: Descent,
    /// The optimiser of the pairwise weights and its rate, unless they stay zero.
    pairwise: Option<(Adam, f32)>,
}

impl<B: Backend> Hinge<B> {
    pub fn new(
        model: Model,
        set: &TrainingSet<'_>,
        augmentation: Augmentation,
        learns_pairwise: bool,
        mut rng: Random,
    ) -> Self {
        let pairwise =
            learns_pairwise.then(|| (Adam::new(EDGE_TERMS), PAIRWISE_RATE * model.pairwise.strength().max(1.0)));
        let (all, mut sources) = (set.train().pixels(), Vec::new());
        for loss in
            [Loss::Pascal, Loss::Hamming, Loss::ZeroOne, Loss::Lbc, Loss::Fullness].map(Some).into_iter().chain([None])
        {
            let own = set.train_under(loss).pixels();
            if own > 0 {
                let share = (all / 8).min(MOST_PIXELS) as f64 * (own as f64 / all as f64);
                sources
                    .push((loss, Crops::new(augmentation, (share as usize).max(own.min(LEAST_PIXELS)), rng.clone())));
                rng = Random::seed_from_u64(rng.random());
            }
        }
        Self {
            weak: Weak::new(&model, set.store.fullness),
            optimiser: Descent::of_net(&model, AVERAGED_STEPS),
            model,
            sources,
            pairwise,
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

    /// Takes one step on a new batch of each loss, and returns their hinge for each pixel before it.
    pub fn step(&mut self, backend: &B, set: &TrainingSet<'_>, pace: f32) -> Result<f64> {
        let (scorer, mut pixels) = (self.model.scorer(), 0);
        let mut slope = Subgradient {
            hinge: 0.0,
            loss: 0.0,
            net: vec![0.0; scorer.parameters().len()],
            pairwise: [0.0; EDGE_TERMS],
        };
        for (loss, crops) in &mut self.sources {
            let sampler = set.train_under(*loss);
            // IoU is flat without foreground, as when the only masks are negatives.
            let loss = if *loss == Some(Loss::Pascal) && sampler.sides().foreground == 0 {
                Some(Loss::Hamming)
            } else {
                *loss
            };
            let batch = Batch::new(&crops.draw(backend, &sampler, &self.model.bank)?, loss, self.weak);
            let part = batch.subgradient(backend, (&scorer, self.model.pairwise))?;
            (slope.hinge, pixels) = (slope.hinge + part.hinge, pixels + batch.shape.pixels());
            let sums = slope.net.iter_mut().chain(&mut slope.pairwise);
            sums.zip(part.net.iter().chain(&part.pairwise)).for_each(|(sum, part)| *sum += part);
        }
        self.optimiser.step_net(&mut self.model, slope.net, pace * NET_RATE);
        if let Some((adam, rate)) = &mut self.pairwise {
            let mut weights = self.model.pairwise.weights();
            adam.step(&mut weights, &slope.pairwise, pace * *rate);
            self.model.pairwise = Pairwise::projected(weights);
        }
        Ok(slope.hinge / pixels as f64)
    }

    /// The model with the running average of its net.
    pub fn averaged(&self) -> Model {
        self.optimiser.averaged(&self.model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Gpu;
    use crate::backend::Features;
    use crate::data::Rect;
    use crate::experiment::scenes::scene;
    use crate::infer::Pascal;
    use crate::learn::split::{Holds, Split};
    use crate::learn::store::Store;
    use crate::model::{FeatureKind, UnaryKind};

    #[test]
    fn gpu_hinge_steps_lower_the_objective_without_a_warm_start() {
        const SIDE: usize = 48;
        let (gpu, example, pascal) = (Gpu::new().unwrap(), scene(SIDE, 1), Pascal { margin: 4.0 });
        let model = Model::untrained(example.image(), FeatureKind::Filters, UnaryKind::Mlp, 0);
        let features = Features::new(&gpu, &model.bank, example.image()).unwrap();
        let objective = |model: &Model| {
            let windows = [Window { features: &features, rect: Rect::whole(SIDE, SIDE), top: 0 }];
            let shape = Shape { width: SIDE, height: SIDE };
            subgradient(&gpu, (&model.scorer(), model.pairwise), &pascal, &windows, shape, example.mask().labels())
                .unwrap()
                .hinge
        };
        let store = Store::new(std::slice::from_ref(&example), &Default::default(), &|_| {}).unwrap();
        let split = Split { train: vec![store.summaries[0].whole], held: Vec::new(), holds: Holds::Nothing };
        let set = TrainingSet { store, split };
        let mut hinge = Hinge::new(model.clone(), &set, Augmentation::default(), true, Random::seed_from_u64(0));
        for _ in 0..100 {
            hinge.step(&gpu, &set, 20.0).unwrap();
            assert!(hinge.model.pairwise.weights().iter().all(|&weight| weight >= 0.0));
        }
        // Scoring everything 0 already gives the whole margin, so only a hinge below that shows learning.
        let (before, after) = (objective(&model), objective(&hinge.averaged()));
        let blind = pascal.margin * example.mask().count(1) as f64;
        assert!(after < 0.5 * before.min(blind), "from {before} to {after}; {blind} needs no learning");
        assert_ne!(hinge.model.pairwise, model.pairwise);
    }
}
