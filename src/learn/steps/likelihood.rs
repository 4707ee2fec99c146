//! Maximum likelihood on sampled pixels: the warm start of every loss, and all of `log`.

use serde::{Deserialize, Serialize};

use super::optimiser::{adam_state_for, averaged};
use super::table::{Table, scores_for};
use crate::backend::plan::DEPTH;
use crate::backend::{AdamState, Backend, Pairwise, Rows};
use crate::learn::augment::Augmentation;
use crate::learn::set::Sampler;
use crate::learn::{Metric, Random};
use crate::loss::{LogLoss, Objective, SoftmaxLoss};
use crate::model::{Model, Scale};
use crate::unary::{FeatureBank, Mlp, Net, Standardiser, Unary, UnaryKind};
use crate::{Pending, Result, profile};

/// Rows in one step.
const BATCH: usize = 1024;
/// Floats in a table: one storage binding at wgpu's default limits.
const MAX_FLOATS: usize = 1 << 25;
/// The fewest steps on one table. A large one is passed over twice.
const MIN_STEPS: usize = 64;
const RATE: f32 = 5e-3;
/// The tables in a short stretch of training: a trial, an epoch of the log loss, or a round on unlabelled images.
pub const TABLES: usize = 2;

/// The rows of a table for a set with this many labelled pixels.
pub fn table_rows(known_pixels: usize, dimensions: usize) -> usize {
    ((known_pixels / 16).clamp(4 * BATCH, 128 * BATCH).min(MAX_FLOATS / dimensions) / BATCH).max(1) * BATCH
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FeatureSubset {
    All,
    /// Only the extra planes, which are the last maps. They give a net nothing by which to recognise an image.
    Extra,
}

/// The state of a fit by likelihood between two rounds, on the host.
#[derive(Clone, Serialize, Deserialize)]
pub struct Likelihood {
    /// With the net that the fit began with.
    pub model: Model,
    pub augmentation: Augmentation,
    adam: AdamState,
    rows: usize,
    rng: Random,
}

impl Likelihood {
    /// Starts from a model's own net.
    pub fn new(model: Model, sampler: &Sampler<'_>, augmentation: Augmentation, rng: Random) -> Self {
        let rows = table_rows(sampler.counts().known(), model.bank.dimensions());
        Self { adam: adam_state_for(&model), model, augmentation, rows, rng }
    }

    /// The model with the running average of its net.
    pub fn averaged(&self) -> Model {
        averaged(&self.model, &self.adam)
    }
}

/// A fit by likelihood that is under way on a backend. Its rounds only queue work.
pub struct Fitting<'a, B: Backend> {
    backend: &'a B,
    /// All but its adam is up to date.
    state: Likelihood,
    net: Mlp<B>,
    /// The last table, whose memory the next one takes.
    table: Option<Table<B>>,
    /// Whether that table has yet to be trained on.
    is_table_new: bool,
}

impl<'a, B: Backend> Fitting<'a, B> {
    /// Draws a first table, standardises the features on it, and starts a random net.
    pub fn new(
        backend: &'a B,
        sampler: &Sampler<'_>,
        bank: FeatureBank,
        (unary, subset): (UnaryKind, FeatureSubset),
        augmentation: Augmentation,
        mut rng: Random,
    ) -> Result<Self> {
        let (dimensions, classes) = (bank.dimensions(), sampler.classes().clone());
        let mut net = Net::random(unary, dimensions, classes.planes(), &mut rng);
        net.shift(&scores_for(&sampler.shares(), &classes));
        let rows = table_rows(sampler.counts().known(), dimensions);
        let table =
            Table::draw(backend, sampler, &bank, augmentation, backend.zeros(rows * dimensions)?, rows, &mut rng)?;
        let sample = backend.download(&table.features, rows.min(8 * BATCH) * dimensions)?;
        let mut standardiser = Standardiser::fit(&sample, dimensions);
        if subset == FeatureSubset::Extra {
            standardiser.mute(bank.extra_planes().next_multiple_of(DEPTH));
        }
        let model = Model { scale: Scale::default(), bank, standardiser, net, pairwise: Pairwise::default(), classes };
        let fitting = Self::resume(backend, Likelihood::new(model, sampler, augmentation, rng))?;
        Ok(Self { table: Some(table), is_table_new: true, ..fitting })
    }

    pub fn resume(backend: &'a B, state: Likelihood) -> Result<Self> {
        let net = state.model.unary_with(backend, &state.adam)?;
        Ok(Self { backend, state, net, table: None, is_table_new: false })
    }

    /// Passes over one table, at a share of the full learning rate.
    pub fn round(&mut self, sampler: &Sampler<'_>, pace: f32) -> Result<()> {
        let (backend, Likelihood { model, augmentation, rows, rng, .. }) = (self.backend, &mut self.state);
        let table = match self.table.take() {
            Some(table) if std::mem::take(&mut self.is_table_new) => table,
            old => {
                let memory =
                    old.map_or_else(|| backend.zeros(*rows * model.bank.dimensions()), |old| Ok(old.features))?;
                Table::draw(backend, sampler, &model.bank, *augmentation, memory, *rows, rng)?
            }
        };
        let (_stage, table) = (profile::stage("likelihood steps"), self.table.insert(table));
        let (labels, offsets) = (&backend.upload_labels(&table.labels)?, &backend.upload(&table.offsets)?);
        // One layer has far fewer paths from input to score, so each weight must move further.
        let rate = pace * RATE * if model.net.layers().len() == 1 { 4.0 } else { 1.0 };
        for first in (0..*rows).step_by(BATCH).cycle().take((2 * *rows / BATCH).max(MIN_STEPS)) {
            let batch = Rows { table: &table.features, range: first..first + BATCH };
            let (scores, hidden) = self.net.forward_rows(backend, &batch)?;
            let rows = batch.range.clone();
            let loss = match table.offsets[..] {
                [offset] => LogLoss { labels, rows, offset }.evaluate(backend, scores)?,
                _ => SoftmaxLoss { labels, rows, planes: table.offsets.len(), offsets }.evaluate(backend, scores)?,
            };
            self.net.backward_rows(backend, &batch, hidden, &loss.slopes)?;
            self.net.params().step(backend, rate)?;
        }
        backend.submit()
    }

    /// The scores of a table's rows under the running average of the net.
    pub fn scores(&self, table: &Table<B>) -> Result<Pending<'a, Vec<f32>>> {
        let rows = Rows { table: &table.features, range: 0..table.labels.len() };
        self.backend.fetch(&self.net.averaged_scores(self.backend, &rows)?, self.net.planes() * table.labels.len())
    }

    /// The mean log loss of that average on the last round's table.
    pub fn loss(&self) -> Result<f64> {
        let table = self.table.as_ref().expect("a round has been run");
        Ok(table.errors(&self.scores(table)?.wait()?, Metric::Likelihood, |_| ()).pooled())
    }

    /// The state after the rounds so far.
    pub fn fetch(&mut self) -> Result<Pending<'a, Likelihood>> {
        let state = self.state.clone();
        Ok(self.net.params().fetch(self.backend)?.map(move |adam| Likelihood { adam, ..state }))
    }
}
