//! Setting some of the training data aside.

use std::borrow::Cow;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Random;
use super::augment::View;
use crate::data::{Example, FOREGROUND, Mask, Rect, VOID};

/// One part in this many is held out.
const PARTS: usize = 5;
/// No more than about this many pixels are held out, since they are scored and cut many times.
const MOST_PIXELS: usize = 1_500_000;
/// The longest side of a held-out window.
const LONGEST: usize = 512;
/// Blocks smaller than this say too little.
const SHORTEST: usize = 8;

/// The held-out windows of one example.
pub struct Held<'a> {
    pub example: &'a Example,
    pub windows: Vec<Rect>,
}

pub struct Split<'a> {
    pub train: Vec<View<'a>>,
    pub held: Vec<Held<'a>>,
    pub holds: Holds,
}

/// What is held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Whole images.
    Images,
    /// Blocks of the training images, when too few images have foreground.
    Blocks,
    /// Nothing, when all foreground is in one block. The windows are then trained on too.
    Nothing,
}

fn whole(example: &Example) -> View<'_> {
    View { image: Cow::Borrowed(example.image()), mask: Cow::Borrowed(example.mask()) }
}

fn foreground(mask: &Mask, rect: Rect) -> usize {
    mask.window(rect).iter().filter(|&&label| label == FOREGROUND).count()
}

/// Cuts a mask into nearly equal blocks: at least `least` each way, where it is large enough.
fn blocks(mask: &Mask, least: usize) -> Vec<Rect> {
    let spans = |len: usize| {
        let count = len.div_ceil(LONGEST).max(least.min(len / SHORTEST));
        (0..count).map(move |index| (index * len / count, (index + 1) * len / count - index * len / count))
    };
    spans(mask.height())
        .flat_map(|(y, height)| spans(mask.width()).map(move |(x, width)| Rect { x, y, width, height }))
        .collect()
}

/// Chooses one of each `parts` items in order of their foreground, so that both sides get a like share of it.
/// One with foreground is always chosen, so there must be one.
fn stratified<T: Copy>(mut items: Vec<(usize, T)>, parts: usize, rng: &mut Random) -> Vec<T> {
    items.shuffle(rng);
    items.sort_by_key(|(foreground, _)| *foreground);
    let (empty, full) = items.split_at(items.partition_point(|(foreground, _)| *foreground == 0));
    let mut chosen = Vec::new();
    for (items, least) in [(empty, 0), (full, 1)] {
        let count = (items.len() / parts).max(least);
        let mut pick = |index: usize| (index as f64 + rng.random_range(0.2..0.8)) * items.len() as f64 / count as f64;
        let mut picks: Vec<usize> =
            (0..count).map(|index| if count == items.len() { index } else { pick(index) as usize }).collect();
        picks.dedup();
        chosen.extend(picks.into_iter().map(|index| items[index].1));
    }
    chosen
}

impl<'a> Split<'a> {
    pub fn new(examples: &'a [Example], rng: &mut Random) -> Self {
        let examples: Vec<&Example> =
            examples.iter().filter(|example| example.mask().labels().iter().any(|&label| label != VOID)).collect();
        let counts: Vec<_> = examples.iter().map(|example| example.mask().count(FOREGROUND)).zip(0..).collect();
        let by_image = counts.iter().filter(|(foreground, _)| *foreground > 0).count() >= PARTS;
        let parts_of = |indices: &[usize]| {
            indices.iter().map(|&index| examples[index].mask().labels().len()).sum::<usize>().div_ceil(MOST_PIXELS)
        };
        let all: Vec<usize> = (0..examples.len()).collect();
        let sources =
            if by_image { stratified(counts, parts_of(&all).min(examples.len() / 10).max(PARTS), rng) } else { all };

        let mut candidates = Vec::new();
        for &index in &sources {
            let mask = examples[index].mask();
            candidates.extend(
                blocks(mask, if by_image { 1 } else { 4 })
                    .into_iter()
                    .map(|rect| (foreground(mask, rect), (index, rect))),
            );
        }
        let holds = match candidates.iter().filter(|(foreground, _)| *foreground > 0).count() {
            _ if by_image => Holds::Images,
            2.. => Holds::Blocks,
            _ => Holds::Nothing,
        };
        let windows = stratified(candidates, parts_of(&sources).max(if by_image { 1 } else { PARTS }), rng);

        let mut split = Self { train: Vec::new(), held: Vec::new(), holds };
        for (index, example) in examples.into_iter().enumerate() {
            let windows: Vec<Rect> = windows.iter().filter(|window| window.0 == index).map(|window| window.1).collect();
            if windows.is_empty() {
                split.train.push(whole(example));
                continue;
            }
            let mut view = whole(example);
            if holds == Holds::Blocks {
                windows.iter().for_each(|&rect| view.mask.to_mut().window_mut(rect).fill(VOID));
            }
            if holds != Holds::Images {
                split.train.push(view);
            }
            split.held.push(Held { example, windows });
        }
        split
    }
}

impl<'a> Held<'a> {
    /// The example with all but these windows void.
    pub fn view(&self) -> View<'a> {
        let truth = self.example.mask();
        let mut mask = Mask::from_labels(truth.width(), vec![VOID; truth.labels().len()]);
        self.windows.iter().for_each(|&rect| mask.window_mut(rect).assign(&truth.window(rect)));
        View { image: Cow::Borrowed(self.example.image()), mask: Cow::Owned(mask) }
    }
}
