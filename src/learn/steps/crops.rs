//! Batches of random crops, drawn from a small pool of pieces whose features are at hand.

use std::collections::VecDeque;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::table::choose_pixels;
use super::{Batch, PreparedPiece};
use crate::data::{ClassCounts, FOREGROUND, Mask, Rect, Runs};
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::learn::set::{MIN_IN_MEMORY, Piece, Sampler};
use crate::parallel::try_map;
use crate::unary::FeatureBank;
use crate::{Backend, Result};

/// The side of a crop. Many small ones vary more than a few large ones.
pub const CROP_SIDE: usize = 64;
/// The most classes that have a hinge of their own in one step.
const MAX_CLASSES: usize = 12;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CropSampler<B: Backend> {
    augmentation: Augmentation,
    pub batch_pixels: usize,
    /// The pool holds this many pixels, but at least two pieces.
    pool_pixels: usize,
    #[serde(skip)]
    pool: VecDeque<PreparedPiece<B>>,
    /// The piece and the seed from which each of the pool is made, and its labels, which the set may since have changed.
    members: VecDeque<(Piece, u64, Runs)>,
    /// The pieces of the last draw that have yet to enter the pool.
    waiting: Vec<Piece>,
    /// Pixels trained on, less pixels whose features were computed. New pieces enter while it is positive.
    credit: isize,
    rng: Random,
}

impl<B: Backend> CropSampler<B> {
    pub fn new(augmentation: Augmentation, batch_pixels: usize, pool_pixels: usize, rng: Random) -> Self {
        Self {
            augmentation,
            batch_pixels,
            pool_pixels,
            pool: VecDeque::new(),
            members: VecDeque::new(),
            waiting: Vec::new(),
            credit: pool_pixels as isize,
            rng,
        }
    }

    /// Makes the pool's features anew, after a checkpoint has been read.
    fn restore(&mut self, backend: &B, sampler: &Sampler<'_>, bank: &FeatureBank) -> Result<()> {
        let remake = |(piece, seed, runs): &(Piece, u64, Runs)| {
            let varied = sampler.vary(piece, self.augmentation, &mut Random::seed_from_u64(*seed))?;
            Ok(Augmented { mask: Mask::from_runs(varied.rect.width, runs), ..varied })
        };
        self.pool = PreparedPiece::all(backend, bank, try_map(&self.members, remake)?)?.into();
        Ok(())
    }

    /// Brings in the pieces that the credit pays for, and at least two.
    fn admit(&mut self, backend: &B, sampler: &Sampler<'_>, bank: &FeatureBank) -> Result<()> {
        let mut entrants = Vec::new();
        while self.credit > 0 || entrants.len() < MIN_IN_MEMORY {
            if self.waiting.is_empty() {
                self.waiting = sampler.draw(&mut self.rng)?;
            }
            let piece = self.waiting.pop().expect("a draw is never empty");
            self.credit -= piece.rect.area() as isize;
            entrants.push((piece, self.rng.random()));
        }
        let vary =
            |(piece, seed): &(Piece, u64)| sampler.vary(piece, self.augmentation, &mut Random::seed_from_u64(*seed));
        let prepared = PreparedPiece::all(backend, bank, try_map(&entrants, vary)?)?;
        let (pool, members, room) = (&mut self.pool, &mut self.members, self.pool_pixels);
        for ((piece, seed), entrant) in entrants.into_iter().zip(prepared) {
            members.push_back((piece, seed, entrant.mask.runs()));
            pool.push_back(entrant);
            while pool.len() > MIN_IN_MEMORY && pool.iter().map(|piece| piece.rect.area()).sum::<usize>() > room {
                // The last piece with foreground stays until another comes.
                let is_needed = pool.iter().skip(1).all(|piece| piece.counts.foreground() == 0);
                pool.remove(usize::from(is_needed));
                members.remove(usize::from(is_needed));
            }
        }
        Ok(())
    }

    /// The next batch, and the classes that are to have a hinge on it. It holds some of each that the pool does, since
    /// IoU gives no direction without.
    pub fn draw(&mut self, backend: &B, sampler: &Sampler<'_>, bank: &FeatureBank) -> Result<(Batch<'_, B>, Vec<u8>)> {
        if self.pool.len() < self.members.len() {
            self.restore(backend, sampler, bank)?;
        }
        self.credit += self.batch_pixels as isize;
        let is_empty = sampler.counts().foreground() == 0;
        while self.credit > 0 || !(is_empty || self.pool.iter().any(|piece| piece.counts.foreground() > 0)) {
            self.admit(backend, sampler, bank)?;
        }
        let (pool, rng): (Vec<_>, _) = (self.pool.iter().collect(), &mut self.rng);
        let crop = |piece: &PreparedPiece<B>, centre: usize| {
            let mask = &piece.mask;
            mask.frame().around([centre % mask.width(), centre / mask.width()], [CROP_SIDE; 2])
        };
        let (mut crops, mut pixels) = (Vec::new(), 0);
        while pixels < self.batch_pixels {
            let piece = *pool.choose_weighted(rng, |piece| piece.rect.area() as f64).expect("the pool is not empty");
            crops.push((piece, crop(piece, rng.random_range(0..piece.mask.labels().len()))));
            pixels += crops[crops.len() - 1].1.area();
        }
        let mut classes = vec![FOREGROUND];
        if sampler.classes().planes() > 1 {
            classes = pool.iter().map(|piece| &piece.counts).sum::<ClassCounts>().present().collect();
            classes.shuffle(rng);
            classes.truncate(MAX_CLASSES);
        }
        for &class in &classes {
            let holds =
                |(piece, rect): &(&PreparedPiece<B>, Rect)| piece.mask.window(*rect).any(|row| row.contains(&class));
            if !crops.iter().any(holds)
                && let Ok(&piece) = pool.choose_weighted(rng, |piece| piece.counts.get(class) as f64)
            {
                crops.push((piece, crop(piece, choose_pixels(piece.mask.labels(), class, 1, rng)[0] as usize)));
            }
        }
        Ok((Batch::new(crops), classes))
    }
}
