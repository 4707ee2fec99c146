//! The examples with their split, kept in step as weak labels are filled in.

use super::relabel::{Guide, relabel};
use super::sampler::Sampler;
use super::split::Split;
use super::store::Store;
use super::{Loss, Random};
use crate::Result;
use crate::backend::Backend;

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
    pub fn train_under(&self, loss: Loss) -> Sampler<'_> {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].loss == loss);
        Sampler::new(&self.store, pieces.copied().collect(), self.split.hidden())
    }

    /// What is held out.
    pub fn held(&self) -> Sampler<'_> {
        Sampler::new(&self.store, self.split.held.clone(), &[])
    }

    /// The pixels of the training examples whose labels leave something open.
    pub fn latent_pixels(&self) -> usize {
        let pieces = self.split.train.iter().filter(|piece| self.store.summaries[piece.example].is_latent);
        pieces.map(|piece| piece.rect.area()).sum()
    }

    /// Finds the positive examples anew. The first guess is made for held-out examples too.
    pub fn relabel<B: Backend>(&mut self, backend: &B, guide: Guide<'_>) -> Result<()> {
        let pieces = self.split.train.iter().chain(self.split.held.iter().filter(|_| matches!(guide, Guide::Guess(_))));
        let mut examples: Vec<usize> =
            pieces.map(|piece| piece.example).filter(|&example| self.store.summaries[example].is_latent).collect();
        examples.sort_unstable();
        examples.dedup();
        relabel(backend, &mut self.store, &examples, guide)?;
        self.split.recount(&self.store);
        Ok(())
    }
}
