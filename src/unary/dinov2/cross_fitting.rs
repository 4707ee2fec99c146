//! The patch features of a set, and the probe that is fitted on them.
//!
//! A probe is surer and more right on the images that it was fitted on than on any other. So each labelled example is
//! scored by a probe that has not seen it, and the net learns how far to trust one on new images.

use std::collections::HashMap;
use std::sync::Arc;

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::logistic::fit_logistic;
use super::patch_cache::PatchCache;
use super::probe::log_odds;
use super::upsampling::MAX_CELLS;
use super::{Backbone, Encoder, Exposure, Probe, extra_planes, patches_of, with_extra_planes};
use crate::data::{ClassCounts, Classes, Image, Mask, Pyramid, Rect, VOID};
use crate::parallel::stream;
use crate::{Backend, Result, profile};

const FOLDS: usize = 5;
const RIDGE: f32 = 0.02;
/// About the most patches that are fitted on. Each label has an equal claim to them.
const MAX_ROWS: f64 = 40_000.0;
/// An image is compared with others by its mean features in this many parts each way.
const PARTS: usize = 4;

/// The patch features of every image of a set.
pub struct PatchFeatures {
    cache: PatchCache,
    backbone: Backbone,
    exposure: Exposure,
}

impl PatchFeatures {
    /// Without a backbone, it takes the published one.
    pub fn new(backbone: Option<Backbone>, exposure: Exposure) -> Result<Self> {
        // 256 MiB of features stay in memory.
        Ok(Self {
            cache: PatchCache::new(1 << 26),
            backbone: backbone.map_or_else(|| Backbone::fetch(&|_| {}), Ok)?,
            exposure,
        })
    }

    /// Encodes the images in order, in groups that may be in memory together. `progress` hears of each.
    pub fn encode<B: Backend>(
        &mut self,
        backend: &B,
        groups: &[&[usize]],
        image: &(dyn Fn(usize) -> Result<Image> + Sync),
        progress: &dyn Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let (encoder, exposure) = (Encoder::new(backend, &self.backbone)?, self.exposure);
        let encode = |&index: &usize| patches_of((backend, &encoder), &image(index)?, exposure, &|all| all, &|_| {});
        groups.iter().try_for_each(|group| {
            stream(group, encode, |&index, patches| self.cache.push(patches).and(progress(index)))
        })
    }
}

/// An image that probes are fitted on.
pub struct LabelledImage {
    pub index: usize,
    pub frame: Rect,
    pub counts: ClassCounts,
    /// Its parts that are held out.
    pub hidden: Vec<Rect>,
}

/// One probe for each fold, which has not seen that fold, and a last one that has seen all.
pub struct Probes {
    patches: Arc<PatchFeatures>,
    planes: usize,
    weights: Vec<Vec<f32>>,
    /// The fold of each labelled image, or none if its patches have their own.
    folds: HashMap<usize, Option<usize>>,
    /// The mean features of the labelled patches.
    mean: Vec<f32>,
}

/// For each patch, the share of it that has each of some labels.
fn shares(mask: &Mask, grid: Rect, labels: usize) -> Vec<f32> {
    let mut shares = vec![0.0; grid.area() * labels];
    let (frame, share) = (mask.frame(), grid.area() as f32 / mask.frame().area() as f32);
    let patch = |at: usize, len: usize, patches: usize| (2 * at + 1) * patches / (2 * len);
    let columns: Vec<usize> = frame.columns().map(|x| patch(x, frame.width, grid.width)).collect();
    for (y, row) in mask.window(frame).enumerate() {
        let shares = &mut shares[patch(y, frame.height, grid.height) * grid.width * labels..];
        for (&label, &x) in row.iter().zip(&columns).filter(|(label, _)| **label != VOID) {
            shares[x * labels + usize::from(label)] += share;
        }
    }
    shares
}

impl Probes {
    /// `mask` gives the labels of an image by its index.
    pub fn fit(
        patches: Arc<PatchFeatures>,
        mut images: Vec<LabelledImage>,
        classes: &Classes,
        mask: &dyn Fn(usize) -> Result<Mask>,
        seed: u64,
    ) -> Result<Self> {
        let _stage = profile::stage("fitting the probe");
        // Images go to the folds in order of their foreground, so that every fold has some. If only one image has any,
        // its patches are divided among the folds, and no fold's probe sees its held-out blocks.
        images.sort_by_key(|image| image.counts.foreground());
        let is_lone = images.iter().filter(|image| image.counts.foreground() > 0).count() < 2;
        let has_hidden = images.iter().any(|image| !image.hidden.is_empty());
        let fold = |rank: usize| if is_lone { (!has_hidden).then_some(FOLDS) } else { Some(rank % FOLDS) };
        let folds = images.iter().enumerate().map(|(rank, image)| (image.index, fold(rank))).collect();
        let mut probes = Self { patches, planes: classes.planes(), weights: Vec::new(), folds, mean: Vec::new() };
        images.sort_by_key(|image| image.index);

        let (cache, labels, mut totals) = (&probes.patches.cache, classes.labels(), vec![0.0; classes.labels()]);
        for LabelledImage { index, frame, counts, .. } in &images {
            let share = cache.grid(*index).area() as f64 / frame.area() as f64;
            counts.present().for_each(|label| totals[usize::from(label)] += share * counts.get(label) as f64);
        }
        // Each class is fitted against all others. The rarer side is weighted halfway to a balance, which puts the best
        // threshold for IoU near 0.
        let boost = |label: usize| ((totals.iter().sum::<f64>() - totals[label] + 1.0) / (totals[label] + 1.0)).sqrt();
        let boosts: Vec<_> = classes.with_planes().map(usize::from).map(|label| (label, boost(label) as f32)).collect();
        let (mut rng, mut rows, mut counts) = (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::new(), Vec::new());
        for image in &images {
            let (features, grid) = (cache.get(image.index)?, cache.grid(image.index));
            let hidden: Vec<Rect> =
                image.hidden.iter().filter(|_| is_lone).map(|rect| rect.scaled(image.frame, grid)).collect();
            for (patch, shares) in shares(&mask(image.index)?, grid, labels).chunks(labels).enumerate() {
                let demand =
                    |label: usize| f64::from(shares[label]) * MAX_ROWS / labels as f64 / totals[label].max(1.0);
                let chance = (0..labels).map(demand).sum::<f64>().min(1.0) as f32;
                if rng.random::<f32>() < chance {
                    let (x, y, own) = (patch % grid.width, patch / grid.width, probes.fold(image.index, grid, patch));
                    features.append_row(y, x..x + 1, &mut rows);
                    let is_hidden = hidden.iter().any(|rect| rect.contains(x, y));
                    let is_seen = |fold: usize| fold == FOLDS || !(fold == own || is_hidden);
                    let known: f32 = shares.iter().sum();
                    for fold in 0..=FOLDS {
                        let weight = if is_seen(fold) { chance.recip() } else { 0.0 };
                        let count = |&(label, boost): &(usize, f32)| [known - shares[label], boost * shares[label]];
                        counts.extend(boosts.iter().map(|class| count(class).map(|part| weight * part)));
                    }
                }
            }
        }
        let fits = (FOLDS + 1) * probes.planes;
        let counts = Array2::from_shape_vec((counts.len() / fits, fits), counts).expect("whole rows");
        let width = probes.patches.backbone.width();
        let features = Array2::from_shape_vec((counts.nrows(), width), rows).expect("whole rows");
        probes.mean = features.mean_axis(ndarray::Axis(0)).map_or(vec![0.0; width], |mean| mean.to_vec());
        let weights: Vec<f32> = fit_logistic(features, &counts, RIDGE).t().iter().copied().collect();
        probes.weights = weights.chunks(probes.planes * (width + 1)).map(<[f32]>::to_vec).collect();
        Ok(probes)
    }

    /// The probe that scores a patch. Within one image, folds are blocks of it, a knight's move apart.
    fn fold(&self, image: usize, grid: Rect, patch: usize) -> usize {
        let block = |at: usize, len: usize| 2 * FOLDS * at / len;
        let (x, y) = (block(patch % grid.width, grid.width), block(patch / grid.width, grid.height));
        self.folds.get(&image).map_or(FOLDS, |fold| fold.unwrap_or((image + x + 2 * y) % FOLDS))
    }

    /// The most values that the extra planes of an image have.
    pub fn extra_values(&self, image: usize) -> usize {
        self.patches.cache.grid(image).area() * MAX_CELLS * MAX_CELLS * extra_planes(self.planes)
    }

    pub fn for_new_images(&self) -> Probe {
        let PatchFeatures { backbone, exposure, .. } = &*self.patches;
        Probe {
            checksum: backbone.checksum().to_owned(),
            exposure: *exposure,
            planes: self.planes,
            weights: self.weights[FOLDS].clone(),
            backbone: Some(backbone.clone()),
        }
    }

    /// An image's pyramid with its extra planes, and a descriptor of length 1 to compare the image with others by.
    pub fn extend(&self, image: usize, pyramid: Pyramid) -> Result<(Pyramid, Vec<f32>)> {
        let patches = self.patches.cache.get(image)?;
        let (grid, features) = (patches.frame(), patches.window(patches.frame()));
        let score = |(patch, features)| log_odds(&self.weights[self.fold(image, grid, patch)], features);
        let scores = Image::from_values(
            grid.width,
            self.planes,
            features.chunks(patches.channels()).enumerate().flat_map(score).collect(),
        );
        let mut descriptor = patches.resized(Rect::whole(PARTS, PARTS)).into_values();
        descriptor.iter_mut().zip(self.mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);
        let length = descriptor.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        descriptor.iter_mut().for_each(|value| *value /= length);
        Ok((with_extra_planes(pyramid, &scores, self.patches.exposure), descriptor))
    }
}
