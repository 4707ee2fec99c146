//! Subgradient descent on the structured hinge.

use super::adam::{Adam, NetOptimiser};
use super::crops::Crops;
use crate::Result;
use crate::backend::{Backend, Shape, Window};
use crate::infer::{Field, Margin};
use crate::model::{EDGE_TERMS, Model, Net, Pairwise};

const NET_RATE: f32 = 5e-4;
/// As a share of the smoothing at the start.
const PAIRWISE_RATE: f32 = 0.01;
const AVERAGED_STEPS: i32 = 60;

/// The structured hinge of one canvas, and its slope.
pub struct Subgradient {
    /// `max_y [f(x, y) + Δ(y)] − f(x, y*)`.
    pub hinge: f64,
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
        net: backend.hinge_gradient(net, windows, shape.width, &field.truth, &rival.labels)?,
        pairwise: rival.tally.edges.map(|sum| -sum as f32),
    })
}

/// A model being fitted by the hinge.
pub struct Hinge<'a, B: Backend> {
    model: Model,
    margin: Box<dyn Margin<B>>,
    crops: Crops<'a, B>,
    optimiser: NetOptimiser,
    /// The optimiser of the pairwise weights and its rate, unless they stay zero.
    pairwise: Option<(Adam, f32)>,
}

impl<'a, B: Backend> Hinge<'a, B> {
    pub fn new(model: Model, margin: Box<dyn Margin<B>>, crops: Crops<'a, B>, learns_pairwise: bool) -> Self {
        let pairwise =
            learns_pairwise.then(|| (Adam::new(EDGE_TERMS), PAIRWISE_RATE * model.pairwise.strength().max(1.0)));
        Self { optimiser: NetOptimiser::new(&model, AVERAGED_STEPS), model, margin, crops, pairwise }
    }

    /// Takes one step on a new batch, and returns the batch's hinge for each pixel before it.
    pub fn step(&mut self, backend: &B, pace: f32) -> Result<f64> {
        let batch = self.crops.batch(backend, &self.model.bank)?;
        let slope = subgradient(
            backend,
            (&self.model.scorer(), self.model.pairwise),
            &*self.margin,
            &batch.windows,
            batch.shape,
            &batch.truth,
        )?;
        self.optimiser.step(&mut self.model, slope.net, pace * NET_RATE);
        if let Some((adam, rate)) = &mut self.pairwise {
            let mut weights = self.model.pairwise.weights();
            adam.step(&mut weights, &slope.pairwise, pace * *rate);
            self.model.pairwise = Pairwise::projected(weights);
        }
        Ok(slope.hinge / batch.shape.pixels() as f64)
    }

    /// The model with the running average of its net.
    pub fn averaged(&self) -> Model {
        Model { net: self.optimiser.average.clone(), ..self.model.clone() }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::Gpu;
    use crate::backend::Features;
    use crate::data::Rect;
    use crate::experiment::scenes::scene;
    use crate::infer::Pascal;
    use crate::learn::Random;
    use crate::learn::augment::Augmentation;
    use crate::learn::sampler::Sampler;
    use crate::learn::store::Store;
    use crate::model::{FeatureKind, Scale, UnaryKind};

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
        let store = Store::new(std::slice::from_ref(&example), Scale::default(), &|_| {}).unwrap();
        let pieces = [store.summaries[0].whole];
        let sampler = Sampler::new(&store, &pieces, &[]);
        let crops = Crops::new(&sampler, Augmentation::default(), SIDE * SIDE, Random::seed_from_u64(0));
        let mut hinge = Hinge::new(model.clone(), Box::new(pascal), crops, true);
        for _ in 0..100 {
            hinge.step(&gpu, 20.0).unwrap();
            assert!(hinge.model.pairwise.weights().iter().all(|&weight| weight >= 0.0));
        }
        // Scoring everything 0 already gives the whole margin, so only a hinge below that shows learning.
        let (before, after) = (objective(&model), objective(&hinge.averaged()));
        let blind = pascal.margin * example.mask().count(1) as f64;
        assert!(after < 0.5 * before.min(blind), "from {before} to {after}; {blind} needs no learning");
        assert_ne!(hinge.model.pairwise, model.pairwise);
    }
}
