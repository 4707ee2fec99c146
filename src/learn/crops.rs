//! Batches of random crops, drawn from a small pool of pieces whose features are at hand.

use std::collections::VecDeque;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Random;
use super::augment::Augmentation;
use super::sampler::Sampler;
use super::store::Piece;
use super::table::choose;
use crate::Result;
use crate::backend::{Backend, Features, Shape, Window};
use crate::data::{FOREGROUND, Mask, Rect};
use crate::infer::stack;
use crate::model::Bank;
use crate::parallel::stream;

/// The side of a crop. Many small ones vary more than a few large ones.
const SIDE: usize = 64;
/// The pool holds this many batches' worth of pixels, but at least `LEAST_POOL` pieces.
const POOL_BATCHES: usize = 8;
const LEAST_POOL: usize = 2;

struct Resident<B: Backend> {
    features: Features<B>,
    /// Where the mask lies in its image.
    rect: Rect,
    mask: Mask,
    foreground: usize,
}

/// Crops stacked into a canvas.
pub struct Batch<'a, B: Backend> {
    pub windows: Vec<Window<'a, B>>,
    pub shape: Shape,
    pub truth: Vec<u8>,
}

pub struct Crops<'a, B: Backend> {
    sampler: &'a Sampler<'a>,
    augmentation: Augmentation,
    batch_pixels: usize,
    pool: VecDeque<Resident<B>>,
    /// The pieces of the last deal that have yet to enter the pool.
    waiting: Vec<Piece>,
    /// Pixels trained on, less pixels whose features were computed. New pieces enter while it is positive.
    credit: isize,
    rng: Random,
}

impl<'a, B: Backend> Crops<'a, B> {
    pub fn new(sampler: &'a Sampler<'a>, augmentation: Augmentation, batch_pixels: usize, rng: Random) -> Self {
        let credit = (POOL_BATCHES * batch_pixels) as isize;
        Self { sampler, augmentation, batch_pixels, pool: VecDeque::new(), waiting: Vec::new(), credit, rng }
    }

    /// Brings in the pieces that the credit pays for, and at least two.
    fn admit(&mut self, backend: &B, bank: &Bank) -> Result<()> {
        let mut entrants = Vec::new();
        while self.credit > 0 || entrants.len() < LEAST_POOL {
            if self.waiting.is_empty() {
                self.waiting = self.sampler.deal(&mut self.rng)?;
            }
            let piece = self.waiting.pop().expect("a deal is never empty");
            self.credit -= piece.rect.area() as isize;
            entrants.push((piece, self.rng.random()));
        }
        let prepare = |&(piece, seed): &(Piece, u64)| {
            let view = self.sampler.view(piece, self.augmentation, &mut Random::seed_from_u64(seed))?;
            let features = Features::of_tile(backend, bank, &view, view.rect)?;
            Ok(Resident { features, rect: view.rect, foreground: view.mask.count(FOREGROUND), mask: view.mask })
        };
        let (pool, room) = (&mut self.pool, POOL_BATCHES * self.batch_pixels);
        stream(&entrants, prepare, |_, resident| {
            pool.push_back(resident);
            while pool.len() > LEAST_POOL && pool.iter().map(|resident| resident.rect.area()).sum::<usize>() > room {
                // The last piece with foreground stays until another comes.
                let is_needed = pool.iter().skip(1).all(|resident| resident.foreground == 0);
                pool.remove(usize::from(is_needed));
            }
            Ok(())
        })
    }

    /// The next batch. It always holds some foreground, without which IoU gives no direction.
    pub fn batch(&mut self, backend: &B, bank: &Bank) -> Result<Batch<'_, B>> {
        self.credit += self.batch_pixels as isize;
        while self.credit > 0 || self.pool.iter().all(|resident| resident.foreground == 0) {
            self.admit(backend, bank)?;
        }
        let (pool, rng): (Vec<_>, _) = (self.pool.iter().collect(), &mut self.rng);
        let mut crops: Vec<(&Resident<B>, Rect)> = Vec::new();
        let (mut pixels, mut has_foreground) = (0, false);
        while pixels < self.batch_pixels || !has_foreground {
            let is_forced = pixels >= self.batch_pixels;
            let weight =
                |resident: &&Resident<B>| if is_forced { resident.foreground } else { resident.rect.area() } as f64;
            let resident = *pool.choose_weighted(rng, weight).expect("the pool holds foreground");
            let mask = &resident.mask;
            let centre = if is_forced {
                choose(mask.labels(), FOREGROUND, 1, rng)[0] as usize
            } else {
                rng.random_range(0..mask.labels().len())
            };
            let rect = mask.frame().around([centre % mask.width(), centre / mask.width()], [SIDE; 2]);
            has_foreground = has_foreground || mask.window(rect).any(|row| row.contains(&FOREGROUND));
            pixels += rect.area();
            crops.push((resident, rect));
        }
        let (shape, truth, tops) =
            stack(&crops.iter().map(|(resident, rect)| (&resident.mask, *rect)).collect::<Vec<_>>());
        let windows = crops.into_iter().zip(tops).map(|((resident, rect), top)| {
            let rect = Rect { x: resident.rect.x + rect.x, y: resident.rect.y + rect.y, ..rect };
            Window { features: &resident.features, rect, top }
        });
        Ok(Batch { windows: windows.collect(), shape, truth })
    }
}
