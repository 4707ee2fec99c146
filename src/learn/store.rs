//! The training set as the learner sees it: a summary of every example, and a few of them in memory.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use super::latent::Latent;
use super::{Loss, Settings};
use crate::Result;
use crate::data::{Annotation, Example, Examples, Image, Mask, Pyramid, Rect, Source};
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
    pub loss: Loss,
    pub is_trimap: bool,
    /// Whether its labels leave something open.
    pub is_latent: bool,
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
    /// The labels to train on. For weak labels they are the latest positive example.
    pub mask: Mask,
    pub latent: Latent,
}

/// The rectangle of an example as one piece, and as blocks.
fn pieces(example: usize, mask: &Mask) -> (Piece, Vec<Piece>) {
    let spans = |len: usize| {
        let count = len.div_ceil(LONGEST).max(LEAST_BLOCKS.min(len / SHORTEST));
        (0..count).map(move |index| index * len / count..(index + 1) * len / count)
    };
    let piece = |rect| Piece { example, rect, sides: mask.window(rect).map(Sides::of).sum() };
    let blocks = spans(mask.height())
        .flat_map(|rows| spans(mask.width()).map(move |columns| Rect::spanning(columns, rows.clone())));
    (piece(mask.frame()), blocks.map(piece).collect())
}

pub struct Store<'a> {
    load: Box<dyn Fn(usize) -> Result<Example> + Sync + 'a>,
    scale: Scale,
    loss: Loss,
    pub fullness: f64,
    pub summaries: Vec<Summary>,
    /// The positive examples that have been found, as runs of one label.
    positives: HashMap<usize, Vec<(u8, u32)>>,
    /// The most recently used first.
    recent: Mutex<VecDeque<(usize, Arc<Loaded>)>>,
}

impl<'a> Store<'a> {
    /// Reads every example once. `progress` hears the share that is done.
    pub fn new(examples: &'a (impl Examples + ?Sized), settings: &Settings, progress: &dyn Fn(f64)) -> Result<Self> {
        let mut store = Self {
            load: Box::new(|index| examples.load(index)),
            scale: settings.scale,
            loss: settings.loss,
            fullness: settings.fullness,
            positives: HashMap::new(),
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

    /// An example at the model's scale, with its first labels.
    fn prepare(&self, image: Image, known: Mask, annotation: Annotation) -> (Image, Latent, Mask) {
        let (frame, loss) = (self.scale.apply(image.frame()), self.loss.under(&annotation));
        let (latent, mask) = Latent::new(known, annotation, frame, loss, self.fullness);
        (image.resized(frame), latent, mask)
    }

    fn summarise(&self, example: usize) -> Result<Summary> {
        let (name, image, mask, annotation) = (self.load)(example)?.into_parts();
        let (loss, is_trimap) = (self.loss.under(&annotation), annotation == Annotation::Trimap);
        let (image, latent, mask) = self.prepare(image, mask, annotation);
        let ((whole, blocks), is_latent) = (pieces(example, &mask), !matches!(latent, Latent::None));
        Ok(Summary { name, moments: Moments::of(&image), loss, is_trimap, is_latent, whole, blocks })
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
        let (name, image, mask, annotation) = (self.load)(index)?.into_parts();
        let (summary, (image, latent, mut mask)) = (&self.summaries[index], self.prepare(image, mask, annotation));
        if let Some(runs) = self.positives.get(&index) {
            let labels = runs.iter().flat_map(|&(label, count)| std::iter::repeat_n(label, count as usize));
            mask = Mask::from_labels(summary.whole.rect.width, labels.collect());
        }
        let loaded = Loaded { pyramid: Pyramid::new(&image), mask, latent };
        let is_same = |block: &Piece| block.sides == loaded.mask.window(block.rect).map(Sides::of).sum();
        let is_unchanged =
            (image.frame(), loaded.pyramid.channels()) == (summary.whole.rect, summary.moments.channels());
        ensure!(is_unchanged && summary.blocks.iter().all(is_same), "{name} changed during training");
        Ok(Arc::new(loaded))
    }

    /// Whether any labels have been replaced.
    pub fn has_positives(&self) -> bool {
        !self.positives.is_empty()
    }

    /// Replaces the labels that an example is trained on.
    pub fn set_labels(&mut self, example: usize, mask: Mask) {
        let summary = &mut self.summaries[example];
        (summary.whole, summary.blocks) = pieces(example, &mask);
        self.positives
            .insert(example, mask.labels().chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect());
        let recent = self.recent.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, loaded)) = recent.iter_mut().find(|entry| entry.0 == example) {
            *loaded = Arc::new(Loaded { pyramid: loaded.pyramid.clone(), mask, latent: loaded.latent.clone() });
        }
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
