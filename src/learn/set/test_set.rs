//! The labels that are kept from training, and a model's IoU on them.

use std::collections::HashSet;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::split::{parts_of, pieces, stratified, with_foreground};
use super::{HoldOut, Piece, Store, TrainingSet};
use crate::backend::Backend;
use crate::data::{Confusion, Rect};
use crate::infer::predict_parts;
use crate::learn::Random;
use crate::learn::select::{Test, interval};
use crate::model::Model;
use crate::{Result, profile};

/// One part in this many of the training data is kept for the test, and in this many if it is only borrowed.
const PARTS: usize = 9;
const BORROWED_PARTS: usize = 5;
/// More images than this would narrow the interval too little to be worth their loss to training.
const MAX_IMAGES: usize = 30;
/// With this many training images that have foreground, whole ones are tested on.
const MIN_IMAGES: usize = 4;
/// With fewer than this, the model would be clearly worse without them, so they are only borrowed.
const MIN_IMAGES_TO_SPARE: usize = 24;

/// What a model is tested on. It is empty if the set has too few full masks.
#[derive(Default)]
pub struct TestSet {
    /// In the order of their examples.
    pieces: Vec<Piece>,
    kind: Test,
}

/// A pooled IoU, and the interval in which that of new images like the training set's will probably lie.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Estimate {
    pub iou: f64,
    pub interval: [f64; 2],
}

impl TestSet {
    /// Chooses the test data among what would be trained on, and takes its labels out of the set.
    pub fn withhold(set: &mut TrainingSet<'_>, seed: u64) -> Self {
        let (TrainingSet { store, split }, rng) = (set, &mut Random::seed_from_u64(!seed));
        let image_of = |piece: &Piece| store.summaries[piece.example].fingerprints[0];
        // Of several copies of an image one stands for all, and none if one is tuned on as a whole.
        let mut seen: HashSet<u64> =
            split.held.iter().filter(|_| split.holds == HoldOut::Images).map(image_of).collect();
        let candidates = store.summaries.iter().filter(|summary| summary.has_full_mask);
        let candidates: Vec<_> = candidates.filter(|summary| seen.insert(summary.fingerprints[0])).collect();
        let images: Vec<Piece> = candidates.iter().map(|summary| summary.whole).collect();
        let has_whole_images = split.holds == HoldOut::Images && with_foreground(&images) >= MIN_IMAGES;
        let is_borrowed = has_whole_images && with_foreground(&images) < MIN_IMAGES_TO_SPARE;
        let (mut pieces, withheld) = if has_whole_images {
            let parts = if is_borrowed { BORROWED_PARTS } else { PARTS }.max(images.len().div_ceil(MAX_IMAGES));
            let chosen = stratified(images, parts, rng);
            let all: Vec<Piece> = chosen.iter().flat_map(|image| pieces(&store.summaries[image.example])).collect();
            let parts = parts_of(&all);
            (stratified(all, parts, rng), chosen)
        } else {
            let tuned_on: HashSet<_> =
                split.held.iter().map(|piece| (image_of(piece), piece.rect.x, piece.rect.y)).collect();
            let is_free = |block: &Piece| !tuned_on.contains(&(image_of(block), block.rect.x, block.rect.y));
            let blocks: Vec<_> =
                candidates.iter().flat_map(|summary| summary.blocks.iter().copied()).filter(is_free).collect();
            if with_foreground(&blocks) < 2 {
                return Self::default();
            }
            let chosen = stratified(blocks, parts_of(&images).max(PARTS), rng);
            (chosen.clone(), chosen)
        };
        pieces.sort_by_key(|piece| piece.example);
        store.withhold(&withheld);
        split.recount(store);
        let kind = if has_whole_images { Test::Images } else { Test::Blocks };
        Self { pieces, kind: if is_borrowed { Test::BorrowedImages } else { kind } }
    }

    /// Whether its images test a shorter run, and are then trained on.
    pub fn is_borrowed(&self) -> bool {
        self.kind == Test::BorrowedImages
    }

    /// The examples that are tested on as wholes.
    pub fn images(&self) -> Vec<usize> {
        self.by_example().filter(|_| self.kind != Test::Blocks).map(|pieces| pieces[0].example).collect()
    }

    fn by_example(&self) -> impl Iterator<Item = &[Piece]> {
        self.pieces.chunk_by(|a, b| a.example == b.example)
    }

    /// Scores a model against the masks at their own size, whatever its scale.
    pub fn estimate<B: Backend>(&self, backend: &B, store: &Store<'_>, model: &Model) -> Result<Option<Estimate>> {
        let _stage = profile::stage("testing");
        let of_example = |pieces: &[Piece]| {
            let (loaded, truth) = (store.get(pieces[0].example)?, store.example(pieces[0].example)?.into_parts().2);
            let at_full_size = |piece: &Piece| piece.rect.scaled(loaded.pyramid.frame(), truth.frame());
            let parts: Vec<[Rect; 2]> = pieces.iter().map(|piece| [piece.rect, at_full_size(piece)]).collect();
            let masks = predict_parts(backend, model, &loaded.pyramid, &parts)?;
            masks.iter().zip(&parts).map(|(mask, [_, full])| Confusion::between(mask, &truth.cropped(*full))).sum()
        };
        let images = self.by_example().map(of_example).collect::<Result<Vec<Confusion>>>()?;
        let iou = images.iter().copied().sum::<Confusion>().iou();
        Ok((!images.is_empty()).then(|| Estimate { iou, interval: interval(&images, self.kind) }))
    }
}
