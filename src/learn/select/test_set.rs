//! The labels that are kept from training, and a model's IoU on them.

use std::collections::HashSet;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::Errors;
use super::interval::{Test, interval};
use crate::data::{ConfusionMatrix, Rect};
use crate::infer::predict_parts;
use crate::learn::Random;
use crate::learn::set::{
    HoldOut, PARTS, Piece, Store, TrainingSet, counts_of, examples_of, parts_of, pieces, sparing_rare_classes,
    stratified, with_foreground,
};
use crate::{Backend, Model, Result, profile};

/// With fewer training images than this, the model would be clearly worse without the test images, so they are only
/// borrowed.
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
        let (TrainingSet { store, split, .. }, rng) = (set, &mut Random::seed_from_u64(!seed));
        let image_of = |piece: &Piece| store.summaries[piece.example].fingerprints[0];
        // Of several copies of an image one stands for all, and none if one is tuned on as a whole.
        let mut seen: HashSet<u64> =
            split.held.iter().filter(|_| split.holds == HoldOut::Images).map(image_of).collect();
        let candidates = store.summaries.iter().filter(|summary| summary.has_full_mask);
        let candidates: Vec<_> = candidates.filter(|summary| seen.insert(summary.fingerprints[0])).collect();
        let images: Vec<Piece> = candidates.iter().map(|summary| summary.whole.clone()).collect();
        let has_whole_images = split.holds == HoldOut::Images && with_foreground(&images) >= PARTS - 1;
        let is_borrowed = has_whole_images && with_foreground(&images) < MIN_IMAGES_TO_SPARE;
        // What is never trained on is about half as much as the tuning data.
        let sparing = 2 * parts_of(store, &images).min(images.len() / 10).max(PARTS) - 1;
        let trained_on = &counts_of(&split.train);
        let (mut pieces, withheld) = if has_whole_images {
            let chosen = stratified(images, if is_borrowed { PARTS } else { sparing }, rng);
            let chosen = sparing_rare_classes(store, chosen, trained_on);
            if with_foreground(&chosen) == 0 {
                return Self::default();
            }
            let all: Vec<Piece> = chosen.iter().flat_map(|image| pieces(&store.summaries[image.example])).collect();
            let parts = parts_of(store, &all);
            (stratified(all, parts, rng), chosen)
        } else {
            let tuned_on: HashSet<_> =
                split.held.iter().map(|piece| (image_of(piece), piece.rect.x, piece.rect.y)).collect();
            let is_free = |block: &Piece| !tuned_on.contains(&(image_of(block), block.rect.x, block.rect.y));
            let blocks: Vec<_> =
                candidates.iter().flat_map(|summary| summary.blocks.iter().cloned()).filter(is_free).collect();
            if with_foreground(&blocks) < 2 {
                return Self::default();
            }
            let chosen = stratified(blocks, parts_of(store, &images).max(sparing), rng);
            let chosen = sparing_rare_classes(store, chosen, trained_on);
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
        if self.kind == Test::Blocks { Vec::new() } else { examples_of(&self.pieces) }
    }

    /// Scores a model against the masks at their own size, whatever its scale.
    pub fn estimate<B: Backend>(&self, backend: &B, store: &Store<'_>, model: &Model) -> Result<Option<Estimate>> {
        let _stage = profile::stage("testing");
        let of_example = |pieces: &[Piece]| {
            let (loaded, truth) = (store.get(pieces[0].example)?, store.example(pieces[0].example)?.into_parts().2);
            let at_full_size = |piece: &Piece| piece.rect.scaled(loaded.pyramid.frame(), truth.frame());
            let parts: Vec<[Rect; 2]> = pieces.iter().map(|piece| [piece.rect, at_full_size(piece)]).collect();
            let masks = predict_parts(backend, model, &loaded.pyramid, &parts)?;
            let mut matrix = ConfusionMatrix::new(&store.classes);
            for (mask, [_, full]) in masks.iter().zip(&parts) {
                matrix.add(&ConfusionMatrix::between(mask, &truth.cropped(*full), &store.classes)?);
            }
            Ok(matrix.per_class(&store.classes))
        };
        let images = self.pieces.chunk_by(|a, b| a.example == b.example).map(of_example).collect::<Result<Vec<_>>>()?;
        let errors = Errors::of_iou(&images);
        Ok((!images.is_empty())
            .then(|| Estimate { iou: 1.0 - errors.pooled(), interval: interval(&errors, self.kind) }))
    }
}
