//! Setting some of the training data aside.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::summary::MAX_BLOCK_SIDE;
use super::{Piece, Store, Summary, counts_of};
use crate::data::ClassCounts;
use crate::learn::Random;

/// One part in this many is held out.
pub const PARTS: usize = 5;
/// No more than about this many pixels are held out, since they are scored and cut many times.
const MAX_PIXELS: usize = 1_500_000;
/// An image of at most this many values, and three blocks a side, is one piece. A larger one is worked on by blocks.
const WHOLE_VALUES: usize = 3 * 180_000;

pub struct Split {
    pub train: Vec<Piece>,
    /// In the order of their examples.
    pub held: Vec<Piece>,
    pub holds: HoldOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldOut {
    /// Whole images.
    Images,
    /// Blocks of the training images, when too few images have foreground.
    Blocks,
    /// Nothing, when all foreground is in one block. The held pieces are then trained on too.
    Nothing,
}

pub fn pieces(summary: &Summary) -> impl Iterator<Item = Piece> {
    let is_small = summary.values() <= WHOLE_VALUES
        && summary.whole.rect.width.max(summary.whole.rect.height) <= 3 * MAX_BLOCK_SIDE;
    if is_small { std::slice::from_ref(&summary.whole) } else { &summary.blocks }.iter().cloned()
}

pub fn with_foreground(pieces: &[Piece]) -> usize {
    pieces.iter().filter(|piece| piece.counts.foreground() > 0).count()
}

/// Into how many parts pieces must be divided for one to be small enough to hold out.
pub fn parts_of(store: &Store<'_>, pieces: &[Piece]) -> usize {
    // They are stacked at the width of the widest. Padding is cheap, but it too has its limit.
    let rects = || pieces.iter().map(|piece| piece.rect);
    let padded = rects().map(|rect| rect.height).sum::<usize>() * rects().map(|rect| rect.width).max().unwrap_or(0);
    rects().map(|rect| rect.area()).sum::<usize>().max(padded / 4).div_ceil(store.scored_pixels(MAX_PIXELS))
}

/// Chooses one of each `parts` pieces in order of their foreground, so that both sides get a like share of it.
/// One with foreground is always chosen, so there must be one.
pub fn stratified(mut pieces: Vec<Piece>, parts: usize, rng: &mut Random) -> Vec<Piece> {
    pieces.retain(|piece| piece.counts.known() > 0);
    pieces.shuffle(rng);
    pieces.sort_by_key(|piece| piece.counts.foreground());
    let (empty, full) = pieces.split_at(pieces.len() - with_foreground(&pieces));
    let mut chosen = Vec::new();
    for (pieces, least) in [(empty, 0), (full, 1)] {
        let count = (pieces.len() / parts).max(least);
        let pick = |index: usize| {
            pieces[((index as f64 + rng.random_range(0.2..0.8)) * pieces.len() as f64 / count as f64) as usize].clone()
        };
        chosen.extend((0..count).map(pick));
    }
    chosen.dedup();
    chosen
}

/// Of several classes, a rare one may lie in a single image. Keeps as many of the chosen pieces as leave most of each
/// class to train on, where `all` has the labels of all that can be trained on.
pub fn sparing_rare_classes(store: &Store<'_>, mut chosen: Vec<Piece>, all: &ClassCounts) -> Vec<Piece> {
    let mut taken = ClassCounts::default();
    chosen.retain(|piece| {
        let with_it: ClassCounts = [&taken, &piece.counts].into_iter().sum();
        let is_spare =
            store.classes.planes() == 1 || with_it.present().all(|label| 2 * with_it.get(label) <= all.get(label));
        if is_spare {
            taken = with_it;
        }
        is_spare
    });
    chosen
}

/// Those of some pieces, which are in the order of their examples, that are of one example.
fn of_example(pieces: &[Piece], example: usize) -> &[Piece] {
    let rest = &pieces[pieces.partition_point(|piece| piece.example < example)..];
    &rest[..rest.partition_point(|piece| piece.example == example)]
}

impl Split {
    pub fn new(store: &Store<'_>, rng: &mut Random) -> Self {
        let summaries = &store.summaries;
        let labelled = || summaries.iter().filter(|summary| summary.loss.is_some());
        let images: Vec<Piece> = labelled().map(|summary| summary.whole.clone()).collect();
        let (all, parts) = (counts_of(&images), parts_of(store, &images));
        let (mut holds, mut held) = (HoldOut::Images, Vec::new());
        if with_foreground(&images) >= PARTS {
            let parts = parts.min(images.len() / 10).max(PARTS);
            let chosen = sparing_rare_classes(store, stratified(images, parts, rng), &all);
            held = chosen.iter().flat_map(|image| pieces(&summaries[image.example])).collect();
        }
        if with_foreground(&held) > 0 {
            let parts = parts_of(store, &held);
            held = stratified(held, parts, rng);
        } else {
            let blocks: Vec<_> = labelled().flat_map(|summary| summary.blocks.iter().cloned()).collect();
            let (has_spare, chosen) = (with_foreground(&blocks) > 1, stratified(blocks, parts.max(PARTS), rng));
            let spare = sparing_rare_classes(store, chosen.clone(), &all);
            (holds, held) = if has_spare && with_foreground(&spare) > 0 {
                (HoldOut::Blocks, spare)
            } else {
                (HoldOut::Nothing, chosen)
            };
        }
        held.sort_by_key(|piece| piece.example);

        let mut split = Self { train: Vec::new(), held, holds };
        split.recount(store);
        split
    }

    /// Takes each piece's labels from the store.
    pub fn recount(&mut self, store: &Store<'_>) {
        for held in &mut self.held {
            let summary = &store.summaries[held.example];
            let mut pieces = summary.blocks.iter().chain([&summary.whole]);
            *held = pieces.find(|piece| piece.rect == held.rect).expect("a piece of its example").clone();
        }
        self.train.clear();
        for mut piece in store.summaries.iter().flat_map(pieces) {
            let mut hidden = of_example(self.hidden(), piece.example).iter().peekable();
            if self.holds == HoldOut::Images && hidden.peek().is_some() {
                continue;
            }
            for held in hidden.filter(|held| held.rect.within(piece.rect).area() > 0) {
                piece.counts = piece.counts.without(&held.counts);
            }
            self.train.extend((piece.counts.known() > 0).then_some(piece));
        }
    }

    /// Where whole images are held out: as many pieces of all images as may be tuned on, in the order of their
    /// examples.
    pub fn sample_of_all(&self, store: &Store<'_>) -> Vec<Piece> {
        let mut pieces = [&self.train[..], &self.held].concat();
        pieces.sort_by_key(|piece| piece.counts.foreground());
        let parts = parts_of(store, &pieces);
        pieces = pieces.into_iter().rev().step_by(parts).collect();
        pieces.sort_by_key(|piece| piece.example);
        pieces
    }

    /// What tells held-out pieces that are judged together from others: their image, or else the block itself.
    pub fn image_of(&self, piece: &Piece) -> [usize; 3] {
        if self.holds == HoldOut::Images { [piece.example, 0, 0] } else { [piece.example, piece.rect.x, piece.rect.y] }
    }

    /// The pieces whose labels training must not see.
    pub fn hidden(&self) -> &[Piece] {
        if self.holds == HoldOut::Nothing { &[] } else { &self.held }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Array3};
    use rand::SeedableRng;

    use super::*;
    use crate::data::{Example, Image, Mask};

    #[test]
    fn wide_and_tall_images_do_not_multiply_into_a_huge_canvas() {
        let example = |(height, width): (usize, usize)| {
            let mask = Mask::new(Array2::from_shape_fn((height, width), |(y, x)| u8::from((x + y) % 9 == 0))).unwrap();
            Example::new("strip", Image::new(Array3::zeros((height, width, 1))).unwrap(), mask).unwrap()
        };
        let examples: Vec<_> = [(8, 8000), (8000, 8)].repeat(10).into_iter().map(example).collect();
        let store = Store::new(&examples, &Default::default(), &|_| Ok(())).unwrap();
        for seed in 0..8 {
            let held = Split::new(&store, &mut Random::seed_from_u64(seed)).held;
            let width = held.iter().map(|piece| piece.rect.width).max().unwrap();
            assert!(width * held.iter().map(|piece| piece.rect.height).sum::<usize>() < 5 * MAX_PIXELS);
        }
    }
}
