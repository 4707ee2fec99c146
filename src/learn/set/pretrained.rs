//! The patch features of a set, and the probe that is fitted on them.
//!
//! A probe is surer and more right on the images that it was fitted on than on any other. So each labelled example is
//! scored by a probe that has not seen it, and the net learns how far to trust one on new images.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};

use super::{Loaded, Piece, Split, Store, Summary};
use crate::Result;
use crate::backend::Backend;
use crate::data::{BACKGROUND, FOREGROUND, Image, Rect, VOID};
use crate::learn::Random;
use crate::parallel::stream;
use crate::unary::{
    Backbone, EXTRA_PLANES, Encoder, Exposure, Input, MAX_CELLS, PatchCache, Probe, log_odds, logistic, patches_of,
};

/// The features that stay in memory: 256 MiB.
const VALUES_IN_MEMORY: usize = 1 << 26;
const FOLDS: usize = 5;
const RIDGE: f32 = 0.02;
/// About the most patches of each label that are fitted on.
const MAX_ROWS: f64 = 20_000.0;
/// An image is compared with others by its mean features in this many parts each way.
const PARTS: usize = 4;

pub struct Pretrained {
    cache: PatchCache,
    checksum: String,
    pub exposure: Exposure,
    /// For each fold, the weights that were fitted without it. The last were fitted on all.
    weights: Vec<Vec<f32>>,
    /// The fold of each example, unless its patches have their own.
    folds: Vec<Option<usize>>,
    /// Where only one image has foreground: its held-out blocks, which no fold's probe sees.
    hidden: Vec<Piece>,
    /// The mean features of the labelled patches.
    mean: Vec<f32>,
}

/// Values of 8 bits are shown as they are. Any others are stretched alike, so far as most of them reach.
fn exposure(store: &Store<'_>, input: &Input) -> Exposure {
    let labelled = store.summaries.iter().filter(|summary| summary.is_learned_from());
    let ranges = labelled.map(|summary| summary.range).collect::<Option<Vec<_>>>();
    let [low, high] =
        ranges.iter().flatten().fold([f32::MAX, f32::MIN], |all, own| [all[0].min(own[0]), all[1].max(own[1])]);
    let [least, most] = input.usual_range();
    let range = Some([low.max(least), high.min(most)]).filter(|[low, high]| low < high).unwrap_or([0.0, 1.0]);
    Exposure { range, is_grey: input.channels() == 1 }
}

/// The share of each patch that is background, and foreground.
fn shares(loaded: &Loaded, grid: Rect) -> Vec<[f32; 2]> {
    let (mask, mut shares) = (&loaded.mask, vec![[0.0; 2]; grid.area()]);
    let (frame, share) = (mask.frame(), grid.area() as f32 / mask.frame().area() as f32);
    let patch = |at: usize, len: usize, patches: usize| (2 * at + 1) * patches / (2 * len);
    let columns: Vec<usize> = frame.columns().map(|x| patch(x, frame.width, grid.width)).collect();
    for (y, row) in mask.window(frame).enumerate() {
        let shares = &mut shares[patch(y, frame.height, grid.height) * grid.width..];
        row.iter()
            .zip(&columns)
            .filter(|(label, _)| **label != VOID)
            .for_each(|(&label, &x)| shares[x][usize::from(label)] += share);
    }
    shares
}

impl Pretrained {
    /// Runs the backbone on every example. `progress` hears the share that is done.
    pub fn encode<B: Backend>(
        backend: &B,
        store: &Store<'_>,
        (backbone, input): (&Backbone, &Input),
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        let (encoder, exposure, count) =
            (Encoder::new(backend, backbone)?, exposure(store, input), store.summaries.len());
        let (mut cache, examples) = (PatchCache::new(VALUES_IN_MEMORY), (0..count).collect::<Vec<_>>());
        let encode =
            |&example: &usize| patches_of((backend, &encoder), &store.image(example)?, exposure, &|all| all, &|_| {});
        for group in store.groups(&examples) {
            stream(group, encode, |example, patches| {
                progress((example + 1) as f64 / count as f64);
                cache.push(patches)
            })?;
        }
        let (checksum, weights, mean) = (backbone.checksum().to_owned(), Vec::new(), Vec::new());
        Ok(Self { cache, checksum, exposure, weights, folds: Vec::new(), hidden: Vec::new(), mean })
    }

    /// Deals the labelled examples out to the folds, in order of their foreground, so that every fold has some.
    pub fn draw(&mut self, summaries: &[Summary], split: &Split) {
        let foreground = |example: &usize| summaries[*example].whole.counts.foreground;
        let mut order: Vec<usize> =
            (0..summaries.len()).filter(|&example| summaries[example].is_learned_from()).collect();
        order.sort_by_key(foreground);
        let is_lone = order.iter().filter(|example| foreground(example) > 0).count() < 2;
        self.hidden = if is_lone { split.hidden().to_vec() } else { Vec::new() };
        self.folds = vec![Some(FOLDS); summaries.len()];
        for (rank, example) in order.into_iter().enumerate() {
            self.folds[example] = if is_lone { self.hidden.is_empty().then_some(FOLDS) } else { Some(rank % FOLDS) };
        }
    }

    /// The probe that scores a patch. With one image, folds are blocks of it, a knight's move apart.
    fn fold(&self, example: usize, grid: Rect, patch: usize) -> usize {
        let block = |at: usize, len: usize| 2 * FOLDS * at / len;
        let (x, y) = (block(patch % grid.width, grid.width), block(patch / grid.width, grid.height));
        self.folds[example].unwrap_or((example + x + 2 * y) % FOLDS)
    }

    /// The weights of every probe, and the mean features, for the present labels of a set.
    pub fn fitted(&self, store: &Store<'_>, seed: u64) -> Result<(Vec<Vec<f32>>, Vec<f32>)> {
        let labelled: Vec<usize> =
            (0..self.folds.len()).filter(|&example| store.summaries[example].is_learned_from()).collect();
        let grids: Vec<Rect> = labelled.iter().map(|&example| self.cache.grid(example)).collect();
        let mut totals = [0.0; 2];
        for (&example, grid) in labelled.iter().zip(&grids) {
            let whole = store.summaries[example].whole;
            let share = grid.area() as f64 / whole.rect.area() as f64;
            totals = [
                totals[0] + share * whole.counts.background as f64,
                totals[1] + share * whole.counts.foreground as f64,
            ];
        }
        // The rarer label is weighted halfway to a balance, which puts the best threshold for IoU near 0.
        let boost = ((totals[0] + 1.0) / (totals[1] + 1.0)).sqrt() as f32;
        let (rng, mut rows, mut counts) = (&mut Random::seed_from_u64(seed), Vec::new(), Vec::new());
        for (&example, &grid) in labelled.iter().zip(&grids) {
            let (patches, shares) = (self.cache.get(example)?, shares(&*store.get(example)?, grid));
            let (frame, own) =
                (store.summaries[example].whole.rect, self.hidden.iter().filter(|held| held.example == example));
            let hidden: Vec<Rect> = own.map(|held| held.rect.scaled(frame, grid)).collect();
            for (patch, shares) in shares.into_iter().enumerate() {
                let demand =
                    |label: u8| f64::from(shares[usize::from(label)]) * MAX_ROWS / totals[usize::from(label)].max(1.0);
                let chance = (demand(BACKGROUND) + demand(FOREGROUND)).min(1.0) as f32;
                if rng.random::<f32>() < chance {
                    let (x, own) = (patch % grid.width, self.fold(example, grid, patch));
                    patches.append_row(patch / grid.width, x..x + 1, &mut rows);
                    let count = [shares[0] / chance, boost * shares[1] / chance];
                    let is_hidden = hidden.iter().any(|rect| rect.contains(x, patch / grid.width));
                    counts.extend(
                        (0..=FOLDS)
                            .map(|fold| if (fold == own || is_hidden) && fold < FOLDS { [0.0; 2] } else { count }),
                    );
                }
            }
        }
        let counts = Array2::from_shape_vec((counts.len() / (FOLDS + 1), FOLDS + 1), counts).expect("whole rows");
        let width = self.cache.get(labelled[0])?.channels();
        let features = Array2::from_shape_vec((counts.nrows(), width), rows).expect("whole rows");
        let mean = features.mean_axis(ndarray::Axis(0)).map_or(vec![0.0; width], |mean| mean.to_vec());
        let weights = logistic::fit(features, &counts, RIDGE);
        Ok((weights.columns().into_iter().map(|column| column.to_vec()).collect(), mean))
    }

    pub fn set_fit(&mut self, (weights, mean): (Vec<Vec<f32>>, Vec<f32>)) {
        (self.weights, self.mean) = (weights, mean);
    }

    /// The most values that the hints of an example have.
    pub fn extra_values(&self, example: usize) -> usize {
        self.cache.grid(example).area() * MAX_CELLS * MAX_CELLS * EXTRA_PLANES
    }

    /// The probe for new images.
    pub fn probe(&self) -> Probe {
        Probe { checksum: self.checksum.clone(), exposure: self.exposure, weights: self.weights[FOLDS].clone() }
    }

    /// The scores of an example's patches, and a descriptor of length 1 to compare it by. Nothing before the first fit.
    pub fn scores(&self, example: usize) -> Result<Option<(Image, Vec<f32>)>> {
        if self.weights.is_empty() {
            return Ok(None);
        }
        let patches = self.cache.get(example)?;
        let (grid, mut scores, mut row) = (patches.frame(), Vec::new(), Vec::new());
        for y in grid.rows() {
            row.clear();
            patches.append_row(y, grid.columns(), &mut row);
            for features in row.chunks(patches.channels()) {
                scores.push(log_odds(&self.weights[self.fold(example, grid, scores.len())], features));
            }
        }
        let mut descriptor = patches.resized(Rect::whole(PARTS, PARTS)).into_values();
        descriptor.iter_mut().zip(self.mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);
        let length = descriptor.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        descriptor.iter_mut().for_each(|value| *value /= length);
        Ok(Some((Image::from_values(grid.width, 1, scores), descriptor)))
    }
}
