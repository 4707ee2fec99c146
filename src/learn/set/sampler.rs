//! Drawing random pieces of a set, from few enough images that they fit in memory.

use rand::seq::{IndexedRandom, SliceRandom};

use super::store::PIXELS_AT_ONCE;
use super::{Piece, Store, counts_of};
use crate::data::{ClassCounts, Classes};
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::{Result, profile};

pub struct Sampler<'a> {
    store: &'a Store<'a>,
    /// In the order of their examples.
    pieces: Vec<Piece>,
    counts: ClassCounts,
    /// Parts of the examples that are made void.
    hidden: &'a [Piece],
}

impl<'a> Sampler<'a> {
    pub fn new(store: &'a Store<'a>, pieces: Vec<Piece>, hidden: &'a [Piece]) -> Self {
        Self { store, counts: counts_of(&pieces), pieces, hidden }
    }

    /// The labels of the whole set.
    pub fn counts(&self) -> &ClassCounts {
        &self.counts
    }

    pub fn classes(&self) -> &Classes {
        &self.store.classes
    }

    /// The pixels that hinge steps can learn from: the known ones, and all of an example with weak labels, over
    /// which its few known pixels are spread.
    pub fn pixels(&self) -> usize {
        let of_piece = |piece: &Piece| {
            let summary = &self.store.summaries[piece.example];
            if summary.is_latent || (summary.is_trimap && self.classes().planes() > 1) {
                piece.rect.area()
            } else {
                piece.counts.known()
            }
        };
        self.pieces.iter().map(of_piece).sum()
    }

    /// Each label's share of the known pixels, kept off 0 and 1.
    pub fn shares(&self) -> Vec<f64> {
        let labels = self.classes().labels();
        let all = self.counts.known() as f64 + 0.5 * labels as f64;
        (0..labels as u8).map(|label| (self.counts.get(label) as f64 + 0.5) / all).collect()
    }

    /// Some pieces in random order, with their images loaded. Every label of the set is among them.
    pub fn draw(&self, rng: &mut Random) -> Result<Vec<Piece>> {
        let mut images: Vec<&[Piece]> = self.pieces.chunk_by(|a, b| a.example == b.example).collect();
        images.shuffle(rng);
        let mut drawn = images[..self.store.room_for(images.iter().map(|pieces| pieces[0].example))].concat();
        drawn.shuffle(rng);
        let mut pixels = 0;
        drawn.retain(|piece| {
            pixels += piece.rect.area();
            pixels <= PIXELS_AT_ONCE
        });
        // Of several classes, a rare one would be in too few batches, so its pieces are repeated.
        let (planes, usual) = (self.classes().planes(), drawn.len());
        let least = if planes > 1 { usual.div_ceil(2 * planes).max(1) } else { 1 };
        for label in self.counts.present().rev() {
            let count = |piece: &Piece| piece.counts.get(label) as f64;
            for _ in drawn.iter().filter(|piece| count(piece) > 0.0).count()..least {
                let piece = drawn.choose_weighted(rng, count).or_else(|_| self.pieces.choose_weighted(rng, count));
                drawn.extend(piece.ok().cloned());
            }
        }
        if planes > 1 && drawn.len() > usual {
            drawn.shuffle(rng);
        }
        self.store.prefetch(&drawn)?;
        Ok(drawn)
    }

    /// A random variation of a piece.
    pub fn vary(&self, piece: &Piece, augmentation: Augmentation, rng: &mut Random) -> Result<Augmented> {
        let _stage = profile::stage("varying labels");
        let hidden: Vec<_> =
            self.hidden.iter().filter(|held| held.example == piece.example).map(|held| held.rect).collect();
        Ok(augmentation.apply(&*self.store.get(piece.example)?, piece.rect, &hidden, rng))
    }
}
