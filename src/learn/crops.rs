//! Batches of random crops, drawn from a small pool of images whose features are at hand.

use std::borrow::Cow;
use std::collections::VecDeque;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::Random;
use super::augment::{Augmentation, View};
use super::table::choose;
use crate::Result;
use crate::backend::{Backend, Features, Shape, Window};
use crate::data::{FOREGROUND, Mask, Rect};
use crate::infer::stack;
use crate::model::Bank;

/// The side of a crop. Many small ones vary more than a few large ones.
const SIDE: usize = 64;
/// The pool holds this many batches' worth of pixels, but at least `LEAST_POOL` images.
const POOL_BATCHES: usize = 12;
const LEAST_POOL: usize = 2;

struct Resident<'a, B: Backend> {
    features: Features<B>,
    mask: Cow<'a, Mask>,
    foreground: usize,
}

/// Crops stacked into a canvas.
pub struct Batch<'a, B: Backend> {
    pub windows: Vec<Window<'a, B>>,
    pub shape: Shape,
    pub truth: Vec<u8>,
}

pub struct Crops<'a, B: Backend> {
    views: &'a [View<'a>],
    augmentation: Augmentation,
    batch_pixels: usize,
    pool: VecDeque<Resident<'a, B>>,
    /// The views that have yet to enter the pool in this pass over them.
    waiting: Vec<usize>,
    /// Pixels trained on, less pixels whose features were computed. New images enter while it is positive.
    credit: isize,
    rng: Random,
}

impl<'a, B: Backend> Crops<'a, B> {
    pub fn new(views: &'a [View<'a>], augmentation: Augmentation, batch_pixels: usize, rng: Random) -> Self {
        let credit = (POOL_BATCHES * batch_pixels) as isize;
        Self { views, augmentation, batch_pixels, pool: VecDeque::new(), waiting: Vec::new(), credit, rng }
    }

    fn admit(&mut self, backend: &B, bank: &Bank) -> Result<()> {
        if self.waiting.is_empty() {
            self.waiting = (0..self.views.len()).collect();
            self.waiting.shuffle(&mut self.rng);
        }
        let view = self.augmentation.apply(&self.views[self.waiting.pop().expect("a training image")], &mut self.rng);
        let pixels = view.mask.labels().len();
        self.credit -= pixels as isize;
        let foreground = view.mask.count(FOREGROUND);
        while self.pool.len() >= LEAST_POOL
            && self.pool.iter().map(|resident| resident.mask.labels().len()).sum::<usize>()
                > POOL_BATCHES * self.batch_pixels
        {
            // The last image with foreground stays until another comes.
            let is_needed = foreground == 0 && self.pool.iter().skip(1).all(|resident| resident.foreground == 0);
            self.pool.remove(usize::from(is_needed));
        }
        self.pool.push_back(Resident {
            features: Features::new(backend, bank, &view.image)?,
            mask: view.mask,
            foreground,
        });
        Ok(())
    }

    /// The next batch. It always holds some foreground, without which IoU gives no direction.
    pub fn batch(&mut self, backend: &B, bank: &Bank) -> Result<Batch<'_, B>> {
        self.credit += self.batch_pixels as isize;
        while self.credit > 0
            || self.pool.len() < LEAST_POOL
            || self.pool.iter().all(|resident| resident.foreground == 0)
        {
            self.admit(backend, bank)?;
        }
        let (pool, rng): (Vec<_>, _) = (self.pool.iter().collect(), &mut self.rng);
        let mut crops: Vec<(&Resident<B>, Rect)> = Vec::new();
        let (mut pixels, mut has_foreground) = (0, false);
        while pixels < self.batch_pixels || !has_foreground {
            let is_forced = pixels >= self.batch_pixels;
            let weight = |resident: &&Resident<B>| if is_forced { resident.foreground } else { resident.mask.labels().len() } as f64;
            let resident = *pool.choose_weighted(rng, weight).expect("the pool holds foreground");
            let mask = &*resident.mask;
            let centre = if is_forced {
                choose(mask.labels(), FOREGROUND, 1, rng)[0] as usize
            } else {
                rng.random_range(0..mask.labels().len())
            };
            let (width, height) = (SIDE.min(mask.width()), SIDE.min(mask.height()));
            let x = (centre % mask.width()).saturating_sub(width / 2).min(mask.width() - width);
            let y = (centre / mask.width()).saturating_sub(height / 2).min(mask.height() - height);
            let rect = Rect { x, y, width, height };
            has_foreground = has_foreground || mask.window(rect).iter().any(|&label| label == FOREGROUND);
            pixels += rect.area();
            crops.push((resident, rect));
        }
        let (shape, truth, tops) =
            stack(&crops.iter().map(|(resident, rect)| (&*resident.mask, *rect)).collect::<Vec<_>>());
        let windows = crops
            .into_iter()
            .zip(tops)
            .map(|((resident, rect), top)| Window { features: &resident.features, rect, top })
            .collect();
        Ok(Batch { windows, shape, truth })
    }
}
