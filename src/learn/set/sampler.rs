//! Drawing random pieces of a set, from few enough images that they fit in memory.

use rand::seq::{IndexedRandom, SliceRandom};

use super::store::PIXELS_AT_ONCE;
use super::{Piece, Store};
use crate::data::LabelCounts;
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::{Result, profile};

pub struct Sampler<'a> {
    store: &'a Store<'a>,
    /// In the order of their examples.
    pieces: Vec<Piece>,
    /// Parts of the examples that are made void.
    hidden: &'a [Piece],
}

impl<'a> Sampler<'a> {
    pub fn new(store: &'a Store<'a>, pieces: Vec<Piece>, hidden: &'a [Piece]) -> Self {
        Self { store, pieces, hidden }
    }

    /// The labels of the whole set.
    pub fn counts(&self) -> LabelCounts {
        self.pieces.iter().map(|piece| piece.counts).sum()
    }

    /// The pixels that hinge steps can learn from: the known ones, and all of an example with weak labels.
    pub fn pixels(&self) -> usize {
        let of_piece = |piece: &Piece| {
            if self.store.summaries[piece.example].is_latent { piece.rect.area() } else { piece.counts.known() }
        };
        self.pieces.iter().map(of_piece).sum()
    }

    /// The foreground's share of the known pixels, kept off 0 and 1.
    pub fn foreground_share(&self) -> f64 {
        (self.counts().foreground as f64 + 0.5) / (self.counts().known() as f64 + 1.0)
    }

    /// Some pieces in random order, with their images loaded. Both labels are among them, if the set has both.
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
        for count in [|piece: &Piece| piece.counts.foreground as f64, |piece: &Piece| piece.counts.background as f64] {
            if drawn.iter().all(|piece| count(piece) == 0.0) {
                drawn.extend(self.pieces.choose_weighted(rng, count));
            }
        }
        self.store.prefetch(&drawn)?;
        Ok(drawn)
    }

    /// A random variation of a piece.
    pub fn vary(&self, piece: Piece, augmentation: Augmentation, rng: &mut Random) -> Result<Augmented> {
        let _stage = profile::stage("varying labels");
        let hidden: Vec<_> =
            self.hidden.iter().filter(|held| held.example == piece.example).map(|held| held.rect).collect();
        Ok(augmentation.apply(&*self.store.get(piece.example)?, piece.rect, &hidden, rng))
    }
}
