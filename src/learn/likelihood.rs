//! Maximum likelihood on sampled pixels: the warm start of every loss, and all of `log`.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::Random;
use super::adam::Descent;
use super::augment::Augmentation;
use super::sampler::Sampler;
use super::table::{Table, logit};
use crate::Result;
use crate::backend::Backend;
use crate::model::plan::DEPTH;
use crate::model::{Bank, Model, Net, Pairwise, Scale, Standardiser, UnaryKind};

/// Rows in one step.
const BATCH: usize = 512;
/// Floats in a table: one storage binding at wgpu's default limits.
const MOST_FLOATS: usize = 1 << 25;
/// The passes over one table, and the fewest steps on it.
const PASSES: usize = 2;
const LEAST_STEPS: usize = 128;
const RATE: f32 = 3e-3;
const AVERAGED_STEPS: i32 = 1000;

/// The rows of a table for a set with this many labelled pixels.
pub fn table_rows(known_pixels: usize, dimensions: usize) -> usize {
    ((known_pixels / 16).clamp(8 * BATCH, 256 * BATCH).min(MOST_FLOATS / dimensions) / BATCH).max(1) * BATCH
}

/// The features that a net reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    All,
    /// Only a backbone's hints, which are the last map. They give a net nothing by which to know an image again.
    Hints,
}

/// A model being fitted by likelihood.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Likelihood<B: Backend> {
    pub model: Model,
    pub augmentation: Augmentation,
    optimiser: Descent,
    rows: usize,
    /// The table that the features were standardised on, until it is trained on.
    #[serde(skip)]
    first: Option<Table<B>>,
    rng: Random,
}

impl<B: Backend> Likelihood<B> {
    /// Draws a first table, standardises the features on it, and starts a random net.
    pub fn new(
        backend: &B,
        sampler: &Sampler<'_>,
        bank: Bank,
        (unary, sight): (UnaryKind, Sight),
        augmentation: Augmentation,
        mut rng: Random,
    ) -> Result<Self> {
        let dimensions = bank.dimensions();
        let mut net = Net::random(unary, dimensions, &mut rng);
        net.shift(logit(sampler.foreground_share()));
        let rows = table_rows(sampler.sides().known(), dimensions);
        let table = Table::draw(backend, sampler, &bank, augmentation, rows, &mut rng)?;
        let shown = rows.min(32 * BATCH);
        let sample = backend.download(&table.features, shown * dimensions)?;
        let mut standardiser =
            Standardiser::fit(ArrayView2::from_shape((shown, dimensions), &sample).expect("whole rows"));
        if sight == Sight::Hints {
            standardiser.mute(DEPTH);
        }
        let model =
            Model { scale: Scale::default(), bank, standardiser, net, pairwise: Pairwise::default(), backbone: None };
        let optimiser = Descent::of_net(&model, AVERAGED_STEPS);
        Ok(Self { model, augmentation, optimiser, rows, first: Some(table), rng })
    }

    /// Goes on from a trained model.
    pub fn resume(model: Model, sampler: &Sampler<'_>, augmentation: Augmentation, rng: Random) -> Self {
        let rows = table_rows(sampler.sides().known(), model.bank.dimensions());
        Self { optimiser: Descent::of_net(&model, AVERAGED_STEPS), model, augmentation, rows, first: None, rng }
    }

    /// Passes over one table, at a share of the full learning rate, and returns it.
    pub fn round(&mut self, backend: &B, sampler: &Sampler<'_>, pace: f32) -> Result<Table<B>> {
        let rows = self.rows;
        let table = match self.first.take() {
            Some(table) => table,
            None => Table::draw(backend, sampler, &self.model.bank, self.augmentation, rows, &mut self.rng)?,
        };
        let labels = backend.upload_labels(&table.labels)?;
        // One layer has far fewer paths from input to score, so each weight must move further.
        let rate = pace * RATE * if self.model.net.layers().len() == 1 { 4.0 } else { 1.0 };
        let steps = (PASSES * rows / BATCH).max(LEAST_STEPS);
        for first in (0..rows).step_by(BATCH).cycle().take(steps) {
            let gradient = backend.logistic_gradient(
                &self.model.scorer(),
                &table.features,
                &labels,
                first..first + BATCH,
                table.offset,
            )?;
            self.optimiser.step_net(&mut self.model, gradient, rate);
        }
        Ok(table)
    }

    /// The model with the running average of its net.
    pub fn averaged(&self) -> Model {
        self.optimiser.averaged(&self.model)
    }
}
