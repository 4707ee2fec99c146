//! Batches of random crops, drawn from a small pool of pieces whose features are at hand.

use std::collections::VecDeque;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::PreparedPiece;
use super::table::choose_pixels;
use crate::data::{FOREGROUND, Mask, Rect, Runs};
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::learn::set::{MIN_IN_MEMORY, Piece, Sampler};
use crate::parallel::try_map;
use crate::unary::FeatureBank;
use crate::{Backend, Result};

/// The side of a crop. Many small ones vary more than a few large ones.
pub const CROP_SIDE: usize = 64;
/// The pool holds this many batches' worth of pixels, but at least two pieces.
const POOL_BATCHES: usize = 8;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CropSampler<B: Backend> {
    augmentation: Augmentation,
    pub batch_pixels: usize,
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
    pub fn new(augmentation: Augmentation, batch_pixels: usize, rng: Random) -> Self {
        let credit = (POOL_BATCHES * batch_pixels) as isize;
        Self {
            augmentation,
            batch_pixels,
            pool: VecDeque::new(),
            members: VecDeque::new(),
            waiting: Vec::new(),
            credit,
            rng,
        }
    }

    /// Makes the pool's features anew, after a checkpoint has been read.
    fn restore(&mut self, backend: &B, sampler: &Sampler<'_>, bank: &FeatureBank) -> Result<()> {
        let remake = |(piece, seed, runs): &(Piece, u64, Runs)| {
            let varied = sampler.vary(*piece, self.augmentation, &mut Random::seed_from_u64(*seed))?;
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
            |&(piece, seed): &(Piece, u64)| sampler.vary(piece, self.augmentation, &mut Random::seed_from_u64(seed));
        let prepared = PreparedPiece::all(backend, bank, try_map(&entrants, vary)?)?;
        let (pool, members, room) = (&mut self.pool, &mut self.members, POOL_BATCHES * self.batch_pixels);
        for ((piece, seed), entrant) in entrants.into_iter().zip(prepared) {
            members.push_back((piece, seed, entrant.mask.runs()));
            pool.push_back(entrant);
            while pool.len() > MIN_IN_MEMORY && pool.iter().map(|piece| piece.rect.area()).sum::<usize>() > room {
                // The last piece with foreground stays until another comes.
                let is_needed = pool.iter().skip(1).all(|piece| piece.foreground == 0);
                pool.remove(usize::from(is_needed));
                members.remove(usize::from(is_needed));
            }
        }
        Ok(())
    }

    /// The crops of the next batch. They hold some foreground if the set does, since IoU gives no direction without.
    pub fn draw(
        &mut self,
        backend: &B,
        sampler: &Sampler<'_>,
        bank: &FeatureBank,
    ) -> Result<Vec<(&PreparedPiece<B>, Rect)>> {
        if self.pool.len() < self.members.len() {
            self.restore(backend, sampler, bank)?;
        }
        self.credit += self.batch_pixels as isize;
        let is_empty = sampler.counts().foreground == 0;
        while self.credit > 0 || !(is_empty || self.pool.iter().any(|piece| piece.foreground > 0)) {
            self.admit(backend, sampler, bank)?;
        }
        let (pool, rng): (Vec<_>, _) = (self.pool.iter().collect(), &mut self.rng);
        let mut crops: Vec<(&PreparedPiece<B>, Rect)> = Vec::new();
        let (mut pixels, mut has_foreground) = (0, is_empty);
        while pixels < self.batch_pixels || !has_foreground {
            let is_forced = pixels >= self.batch_pixels;
            let weight =
                |piece: &&PreparedPiece<B>| if is_forced { piece.foreground } else { piece.rect.area() } as f64;
            let piece = *pool.choose_weighted(rng, weight).expect("the pool holds foreground");
            let mask = &piece.mask;
            let centre = if is_forced {
                choose_pixels(mask.labels(), FOREGROUND, 1, rng)[0] as usize
            } else {
                rng.random_range(0..mask.labels().len())
            };
            let rect = mask.frame().around([centre % mask.width(), centre / mask.width()], [CROP_SIDE; 2]);
            has_foreground = has_foreground || mask.window(rect).any(|row| row.contains(&FOREGROUND));
            pixels += rect.area();
            crops.push((piece, rect));
        }
        Ok(crops)
    }
}
