//! The training set as the learner sees it: a summary of every example, and a few of them in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;
use crate::data::{Example, Examples, Image, Mask, Pyramid, Rect, Source};
use crate::error::ensure;
use crate::factor::pascal::Sides;
use crate::model::{Moments, Scale};
use crate::parallel::{stream, try_map};

/// The images that are drawn from at one time hold at most this many values, but are at least `LEAST_AT_HAND`.
const VALUES_AT_HAND: usize = 110_000_000;
const LEAST_AT_HAND: usize = 2;
/// The longest and shortest side of a block.
const LONGEST: usize = 256;
const SHORTEST: usize = 8;
/// An image has at least this many blocks each way, if they are long enough.
const LEAST_BLOCKS: usize = 4;

/// A rectangle of an example, with the counts of its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub example: usize,
    pub rect: Rect,
    pub sides: Sides,
}

/// What is known of an example without loading it.
pub struct Summary {
    pub name: String,
    pub moments: Moments,
    pub whole: Piece,
    pub blocks: Vec<Piece>,
}

impl Summary {
    /// Its share of the memory. Grey counts as colour, since a mask and a pyramid come with it.
    pub fn values(&self) -> usize {
        self.whole.rect.area() * self.moments.channels().max(3)
    }
}

/// An example at the model's scale.
pub struct Loaded {
    pub pyramid: Pyramid,
    pub mask: Mask,
}

pub struct Store<'a> {
    load: Box<dyn Fn(usize) -> Result<Example> + Sync + 'a>,
    scale: Scale,
    pub summaries: Vec<Summary>,
    /// The most recently used first.
    recent: Mutex<VecDeque<(usize, Arc<Loaded>)>>,
}

impl<'a> Store<'a> {
    /// Reads every example once. `progress` hears the share that is done.
    pub fn new(examples: &'a (impl Examples + ?Sized), scale: Scale, progress: &dyn Fn(f64)) -> Result<Self> {
        let mut store = Self {
            load: Box::new(|index| examples.load(index)),
            scale,
            summaries: Vec::new(),
            recent: Mutex::default(),
        };
        let (indices, mut summaries): (Vec<_>, _) = ((0..examples.count()).collect(), Vec::new());
        stream(
            &indices,
            |&index| store.summarise(index),
            |_, summary| {
                summaries.push(summary);
                progress(summaries.len() as f64 / indices.len() as f64);
                Ok(())
            },
        )?;
        store.summaries = summaries;
        Ok(store)
    }

    fn read(&self, index: usize) -> Result<(String, Image, Mask)> {
        let (name, image, mask) = (self.load)(index)?.into_parts();
        let size = self.scale.apply(image.frame());
        Ok((name, image.resized(size), mask.resized(size)))
    }

    fn summarise(&self, example: usize) -> Result<Summary> {
        let (name, image, mask) = self.read(example)?;
        let spans = |len: usize| {
            let count = len.div_ceil(LONGEST).max(LEAST_BLOCKS.min(len / SHORTEST));
            (0..count).map(move |index| index * len / count..(index + 1) * len / count)
        };
        let piece = |rect| Piece { example, rect, sides: mask.window(rect).map(Sides::of).sum() };
        let blocks = spans(mask.height())
            .flat_map(|rows| spans(mask.width()).map(move |columns| Rect::spanning(columns, rows.clone())));
        Ok(Summary {
            name,
            moments: Moments::of(&image),
            whole: piece(mask.frame()),
            blocks: blocks.map(piece).collect(),
        })
    }

    /// How many of these examples, from the first, may be in memory together.
    pub fn room_for(&self, examples: impl Iterator<Item = usize>) -> usize {
        let mut values = 0;
        let fits = |&(count, example): &(usize, usize)| {
            values += self.summaries[example].values();
            count < LEAST_AT_HAND || values <= VALUES_AT_HAND
        };
        examples.enumerate().take_while(fits).count()
    }

    /// An example, from memory if it was used lately.
    pub fn get(&self, index: usize) -> Result<Arc<Loaded>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let found = recent().iter().find(|entry| entry.0 == index).map(|entry| entry.1.clone());
        let loaded = found.map_or_else(|| self.reload(index), Ok)?;
        let mut recent = recent();
        recent.retain(|entry| entry.0 != index);
        recent.push_front((index, loaded.clone()));
        let room = self.room_for(recent.iter().map(|entry| entry.0));
        recent.truncate(room);
        Ok(loaded)
    }

    fn reload(&self, index: usize) -> Result<Arc<Loaded>> {
        let ((name, image, mask), summary) = (self.read(index)?, &self.summaries[index]);
        let loaded = Loaded { pyramid: Pyramid::new(&image), mask };
        let is_same = |block: &Piece| block.sides == loaded.mask.window(block.rect).map(Sides::of).sum();
        let is_unchanged =
            (image.frame(), loaded.pyramid.channels()) == (summary.whole.rect, summary.moments.channels());
        ensure!(is_unchanged && summary.blocks.iter().all(is_same), "{name} changed during training");
        Ok(Arc::new(loaded))
    }

    /// Loads the first of the examples that these pieces need, all at once rather than by each piece for itself.
    pub fn prefetch(&self, pieces: &[Piece]) -> Result<()> {
        let mut examples: Vec<usize> = pieces.iter().map(|piece| piece.example).collect();
        examples.sort_unstable();
        examples.dedup();
        examples.truncate(self.room_for(examples.iter().copied()));
        try_map(examples, |example| self.get(example).map(drop)).map(drop)
    }
}
