//! The examples with their split, kept in step as weak labels are filled in.

use super::pretrained::Pretrained;
use super::{Piece, Sampler, Split, Store};
use crate::backend::Backend;
use crate::learn::weak::{Guide, positive};
use crate::learn::{Loss, Random};
use crate::unary::{Backbone, FeatureBank, Probe};
use crate::{Result, profile};

/// All unlabelled images together weigh at most this many times as much as the labelled ones: `μU` over their number.
const UNLABELLED_WEIGHT: f64 = 2.0;
const MAX_REPEATS: f64 = 10_000.0;
/// How often weak labels are guessed anew with the probe, and the probe fitted anew to them.
const PROBE_TURNS: usize = 2;

pub struct TrainingSet<'a> {
    pub store: Store<'a>,
    pub split: Split,
}

impl<'a> TrainingSet<'a> {
    pub fn new(store: Store<'a>, rng: &mut Random) -> Self {
        Self { split: Split::new(&store, rng), store }
    }

    /// What is trained on.
    pub fn train(&self) -> Sampler<'_> {
        Sampler::new(&self.store, self.split.train.clone(), self.split.hidden())
    }

    /// The part of that which has one loss.
    pub fn train_under(&self, loss: Option<Loss>) -> Sampler<'_> {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].loss == loss);
        Sampler::new(&self.store, pieces.copied().collect(), self.split.hidden())
    }

    /// What is held out.
    pub fn held(&self) -> Sampler<'_> {
        Sampler::new(&self.store, self.split.held.clone(), &[])
    }

    /// Trains on these unlabelled examples from now on. Labelled pieces are repeated, so that they keep their weight.
    pub fn take_in(&mut self, unlabelled: &[usize]) {
        self.split.recount(&self.store);
        let is_labelled = |piece: &Piece| self.store.summaries[piece.example].loss.is_some();
        self.split.train.retain(|piece| is_labelled(piece) || unlabelled.binary_search(&piece.example).is_ok());
        let pixels = |wanted: bool| {
            self.split
                .train
                .iter()
                .filter(|piece| is_labelled(piece) == wanted)
                .map(|piece| piece.counts.known() as f64)
                .sum::<f64>()
        };
        let repeats = (pixels(false) / pixels(true) / UNLABELLED_WEIGHT).clamp(1.0, MAX_REPEATS).round() as usize;
        let repeated = |piece: &Piece| std::iter::repeat_n(*piece, if is_labelled(piece) { repeats } else { 1 });
        self.split.train = self.split.train.iter().flat_map(repeated).collect();
    }

    /// The pixels of the training examples whose labels leave something open.
    pub fn latent_pixels(&self) -> usize {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].is_latent);
        pieces.map(|piece| piece.rect.area()).sum()
    }

    /// Gives every example the hints of a backbone. Weak labels and the probe improve each other in turn.
    pub fn add_pretrained<B: Backend>(
        &mut self,
        backend: &B,
        (backbone, bank): (&Backbone, &FeatureBank),
        seed: u64,
        progress: &dyn Fn(f64),
    ) -> Result<Option<Probe>> {
        let mut pretrained = Pretrained::encode(backend, &self.store, (backbone, &bank.input), progress)?;
        pretrained.draw(&self.store.summaries, &self.split);
        self.store.pretrained = Some(pretrained);
        self.store.fit_probe(seed)?;
        for _ in 0..if self.store.has_positives() { PROBE_TURNS } else { 0 } {
            self.relabel(backend, Guide::Guess(bank))?;
            self.store.fit_probe(seed)?;
        }
        Ok(self.store.pretrained.as_ref().map(Pretrained::probe))
    }

    /// Trains on the labels that were withheld too, from now on. Returns the probe, which has then been fitted anew.
    pub fn release(&mut self, seed: u64) -> Result<Option<Probe>> {
        self.store.release()?;
        self.split.recount(&self.store);
        self.store.pretrained.iter_mut().for_each(|pretrained| pretrained.draw(&self.store.summaries, &self.split));
        self.store.fit_probe(seed)?;
        Ok(self.store.pretrained.as_ref().map(Pretrained::probe))
    }

    /// Finds the positive examples anew. The first guess is made for held-out examples too.
    pub fn relabel<B: Backend>(&mut self, backend: &B, guide: Guide<'_>) -> Result<()> {
        let _stage = profile::stage("completing weak labels");
        let pieces = self.split.train.iter().chain(self.split.held.iter().filter(|_| matches!(guide, Guide::Guess(_))));
        let mut examples: Vec<usize> =
            pieces.map(|piece| piece.example).filter(|&example| self.store.summaries[example].is_latent).collect();
        examples.sort_unstable();
        examples.dedup();
        let fullness = self.store.fullness;
        self.store.relabel(&examples, |_, loaded| positive(backend, loaded, fullness, guide))?;
        self.split.recount(&self.store);
        Ok(())
    }
}
