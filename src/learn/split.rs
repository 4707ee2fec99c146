//! Setting some of the training data aside.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Random;
use super::store::{Piece, Store, Summary};

/// One part in this many is held out.
const PARTS: usize = 5;
/// No more than about this many pixels are held out, since they are scored and cut many times.
const MOST_PIXELS: usize = 1_500_000;
/// An image of at most this many values is one piece. A larger one is worked on block by block.
const WHOLE_VALUES: usize = 3 * 180_000;

pub struct Split {
    pub train: Vec<Piece>,
    /// In the order of their examples.
    pub held: Vec<Piece>,
    pub holds: Holds,
}

/// What is held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Whole images.
    Images,
    /// Blocks of the training images, when too few images have foreground.
    Blocks,
    /// Nothing, when all foreground is in one block. The held pieces are then trained on too.
    Nothing,
}

fn pieces(summary: &Summary) -> impl Iterator<Item = Piece> {
    if summary.values() <= WHOLE_VALUES { std::slice::from_ref(&summary.whole) } else { &summary.blocks }
        .iter()
        .copied()
}

fn with_foreground(pieces: &[Piece]) -> usize {
    pieces.iter().filter(|piece| piece.sides.foreground > 0).count()
}

/// Into how many parts pieces must be divided for one to be small enough to hold out.
fn parts_of(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.rect.area()).sum::<usize>().div_ceil(MOST_PIXELS)
}

/// Chooses one of each `parts` pieces in order of their foreground, so that both sides get a like share of it.
/// One with foreground is always chosen, so there must be one.
fn stratified(mut pieces: Vec<Piece>, parts: usize, rng: &mut Random) -> Vec<Piece> {
    pieces.retain(|piece| piece.sides.known() > 0);
    pieces.shuffle(rng);
    pieces.sort_by_key(|piece| piece.sides.foreground);
    let (empty, full) = pieces.split_at(pieces.len() - with_foreground(&pieces));
    let mut chosen = Vec::new();
    for (pieces, least) in [(empty, 0), (full, 1)] {
        let count = (pieces.len() / parts).max(least);
        let pick = |index: usize| {
            pieces[((index as f64 + rng.random_range(0.2..0.8)) * pieces.len() as f64 / count as f64) as usize]
        };
        chosen.extend((0..count).map(pick));
    }
    chosen.dedup();
    chosen
}

impl Split {
    pub fn new(store: &Store<'_>, rng: &mut Random) -> Self {
        let summaries = &store.summaries;
        let images: Vec<Piece> = summaries.iter().map(|summary| summary.whole).collect();
        let (holds, mut held) = if with_foreground(&images) >= PARTS {
            let parts = parts_of(&images).min(images.len() / 10).max(PARTS);
            let candidates: Vec<_> =
                stratified(images, parts, rng).iter().flat_map(|image| pieces(&summaries[image.example])).collect();
            let parts = parts_of(&candidates);
            (Holds::Images, stratified(candidates, parts, rng))
        } else {
            let blocks: Vec<_> = summaries.iter().flat_map(|summary| summary.blocks.iter().copied()).collect();
            let holds = if with_foreground(&blocks) > 1 { Holds::Blocks } else { Holds::Nothing };
            (holds, stratified(blocks, parts_of(&images).max(PARTS), rng))
        };
        held.sort_by_key(|piece| piece.example);

        let mut split = Self { train: Vec::new(), held, holds };
        for mut piece in summaries.iter().flat_map(pieces) {
            let mut hidden = split.hidden().iter().filter(|held| held.example == piece.example).peekable();
            if holds == Holds::Images && hidden.peek().is_some() {
                continue;
            }
            for held in hidden.filter(|held| held.rect.within(piece.rect).area() > 0) {
                piece.sides.foreground -= held.sides.foreground;
                piece.sides.background -= held.sides.background;
            }
            split.train.extend((piece.sides.known() > 0).then_some(piece));
        }
        split
    }

    /// The pieces whose labels training must not see.
    pub fn hidden(&self) -> &[Piece] {
        if self.holds == Holds::Nothing { &[] } else { &self.held }
    }
}
