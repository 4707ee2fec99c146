//! The examples with their split, kept in step as weak labels are filled in.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rand::SeedableRng;

use super::{Piece, Sampler, Split, Store, Summary};
use crate::data::Runs;
use crate::learn::weak::{Guide, RELABELLINGS, positive};
use crate::learn::{Loss, Progress, Random, Trainer};
use crate::unary::{Exposure, FeatureBank, FeatureKind, Input, LabelledImage, PatchFeatures, Probe, Probes};
use crate::{Backend, Result, profile};

/// All unlabelled images together weigh at most this many times as much as the labelled ones: `μU` over their number.
const UNLABELLED_WEIGHT: f64 = 2.0;

pub struct TrainingSet<'a> {
    pub store: Store<'a>,
    pub split: Split,
    /// The pretrained features of every example, if they are used.
    patches: Option<Arc<PatchFeatures>>,
}

impl<'a> TrainingSet<'a> {
    pub fn new(store: Store<'a>, seed: u64) -> Self {
        Self { split: Split::new(&store, &mut Random::seed_from_u64(seed)), store, patches: None }
    }

    /// Each loss that is used, with its number of examples.
    pub fn losses(&self) -> Vec<(Loss, usize)> {
        let mut counts = BTreeMap::new();
        for loss in self.store.summaries.iter().filter_map(|summary| summary.loss) {
            *counts.entry(loss).or_insert(0) += 1;
        }
        counts.into_iter().collect()
    }

    pub fn train(&self) -> Sampler<'_> {
        Sampler::new(&self.store, self.split.train.clone(), self.split.hidden())
    }

    /// The part of that which has one loss.
    pub fn train_under(&self, loss: Option<Loss>) -> Sampler<'_> {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].loss == loss);
        Sampler::new(&self.store, pieces.cloned().collect(), self.split.hidden())
    }

    pub fn held(&self) -> Sampler<'_> {
        Sampler::new(&self.store, self.split.held.clone(), &[])
    }

    /// Trains on these unlabelled examples from now on. Labelled pieces are repeated, so that they keep their weight.
    pub fn take_in(&mut self, unlabelled: &[usize]) {
        self.split.recount(&self.store);
        let is_labelled = |piece: &Piece| self.store.summaries[piece.example].loss.is_some();
        self.split.train.retain(|piece| is_labelled(piece) || unlabelled.binary_search(&piece.example).is_ok());
        let pixels = |wanted: bool| {
            let pieces = self.split.train.iter().filter(|piece| is_labelled(piece) == wanted);
            pieces.map(|piece| piece.counts.known() as f64).sum::<f64>()
        };
        let repeats = (pixels(false) / pixels(true) / UNLABELLED_WEIGHT)
            .clamp(1.0, self.split.train.len() as f64)
            .round() as usize;
        let repeated = |piece: &Piece| std::iter::repeat_n(piece.clone(), if is_labelled(piece) { repeats } else { 1 });
        self.split.train = self.split.train.iter().flat_map(repeated).collect();
    }

    /// The pixels of the training examples whose labels leave something open.
    pub fn latent_pixels(&self) -> usize {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].is_latent);
        pieces.map(|piece| piece.rect.area()).sum()
    }

    /// Makes the first guess at weak labels, and gives every example its extra planes. Returns the features to try.
    pub fn prepare<B: Backend>(&mut self, trainer: &Trainer<'_, B>) -> Result<FeatureBank> {
        let (backend, settings, store) = (trainer.backend, trainer.settings, &self.store);
        let labelled = || store.summaries.iter().filter(|summary| summary.is_learned_from());
        let mut sides: Vec<usize> =
            labelled().map(|summary| summary.whole.rect.width.min(summary.whole.rect.height)).collect();
        sides.sort_unstable();
        let input = Input::fit(&labelled().map(|summary| &summary.moments).collect::<Vec<_>>(), store.units);
        let exposure = Exposure::fit(&input, labelled().map(|summary| summary.range));
        let bank = FeatureBank::new(settings.features, input, sides[sides.len() / 2]);
        self.relabel(backend, Guide::Guess(&bank))?;
        if settings.features != FeatureKind::Dinov2Small {
            return Ok(bank);
        }
        let (store, all) = (&self.store, (0..self.store.summaries.len()).collect::<Vec<_>>());
        let mut patches = PatchFeatures::new(settings.backbone.clone(), exposure)?;
        let progress = |example: usize| trainer.report(Progress::Encoding((example + 1) as f64 / all.len() as f64));
        patches.encode(backend, &store.groups(&all), &|example| store.image(example), &progress)?;
        self.patches = Some(patches.into());
        self.fit_probes(settings.seed)?;
        // Weak labels and the probes improve each other in turn.
        for _ in 0..if self.store.positives().is_empty() { 0 } else { RELABELLINGS } {
            self.relabel(backend, Guide::Guess(&bank))?;
            self.fit_probes(settings.seed)?;
        }
        Ok(FeatureBank { probe: self.store.probe(), ..bank })
    }

    fn fit_probes(&mut self, seed: u64) -> Result<()> {
        let Some(patches) = self.patches.clone() else { return Ok(()) };
        let labelled = self.store.summaries.iter().filter(|summary| summary.is_learned_from());
        let labelled = labelled.map(|Summary { whole, .. }| {
            let hidden = self.split.hidden().iter().filter(|held| held.example == whole.example).map(|held| held.rect);
            LabelledImage {
                index: whole.example,
                frame: whole.rect,
                counts: whole.counts.clone(),
                hidden: hidden.collect(),
            }
        });
        let mask = |example: usize| Ok(self.store.get(example)?.mask.clone());
        let probes = Probes::fit(patches, labelled.collect(), &self.store.classes, &mask, seed)?;
        self.store.set_probes(probes);
        Ok(())
    }

    /// Trains on the labels that were withheld too, from now on. Returns the probe, which has then been fitted anew.
    pub fn release(&mut self, seed: u64) -> Result<Option<Probe>> {
        self.store.release()?;
        self.split.recount(&self.store);
        self.fit_probes(seed).map(|()| self.store.probe())
    }

    /// Takes the labels that had been inferred by the time of a checkpoint.
    pub fn set_positives(&mut self, positives: &HashMap<usize, Runs>) {
        positives.iter().for_each(|(&example, runs)| self.store.set_runs(example, runs));
        self.split.recount(&self.store);
    }

    /// Finds the positive examples anew. The first guess is made for held-out examples too.
    pub fn relabel<B: Backend>(&mut self, backend: &B, guide: Guide<'_>) -> Result<()> {
        let _stage = profile::stage("completing weak labels");
        let pieces = self.split.train.iter().chain(self.split.held.iter().filter(|_| matches!(guide, Guide::Guess(_))));
        let mut examples: Vec<usize> =
            pieces.map(|piece| piece.example).filter(|&example| self.store.summaries[example].is_latent).collect();
        examples.sort_unstable();
        examples.dedup();
        let (fullness, classes) = (self.store.fullness, &self.store.classes.clone());
        self.store.relabel(&examples, |_, loaded| positive(backend, loaded, classes, fullness, guide))?;
        self.split.recount(&self.store);
        Ok(())
    }
}
