//! Tiles, streaming and scale change the memory that is needed, and not the answer.

use std::sync::atomic::{AtomicUsize, Ordering};

use holseg::data::{Example, Examples, Image, Mask};
use holseg::experiment::scenes::scene;
use holseg::infer::predict_in_tiles;
use holseg::model::{FeatureKind, Scale, UnaryKind};
use holseg::{Backend, Cpu, Model, Settings};
use ndarray::{Array2, Array3, s};

use crate::support::{epochs, gpu, pooled, scene_model, scenes};

fn assert_seamless(backend: &impl Backend, model: &Model, image: &Image, side: usize, most_differing: usize) {
    let (whole, tiled) = (
        predict_in_tiles(&Cpu, model, image, Some(4096), &|_| {}).unwrap(),
        predict_in_tiles(backend, model, image, Some(side), &|_| {}).unwrap(),
    );
    let largest = whole.scores.iter().fold(0f32, |largest, score| largest.max(score.abs()));
    assert!((&whole.scores - &tiled.scores).iter().all(|difference| difference.abs() < 1e-4 * largest), "side {side}");
    let differing = whole.mask.labels().iter().zip(tiled.mask.labels()).filter(|(a, b)| a != b).count();
    assert!(differing <= most_differing, "side {side}: {differing} pixels differ");
}

#[test]
fn tiled_and_untiled_prediction_agree() {
    let image = Image::new(scene(331, 7).image().pixels().slice_move(s![..277, .., ..])).unwrap();
    // The untrained model weighs every feature of every level, position included.
    let models =
        [FeatureKind::Filters, FeatureKind::Raw].map(|features| Model::untrained(&image, features, UnaryKind::Mlp, 0));
    for model in models.iter().chain([scene_model()]) {
        for side in [23, 64, 150] {
            assert_seamless(&Cpu, model, &image, side, 0);
        }
        assert_seamless(gpu(), model, &image, 75, 40);
    }
}

/// Makes its examples when they are asked for. After `stable` loads, their masks change.
struct Generated {
    loads: AtomicUsize,
    stable: usize,
}

impl Examples for Generated {
    fn count(&self) -> usize {
        5
    }

    fn load(&self, index: usize) -> holseg::Result<Example> {
        let example = scene(40, index as u64);
        let is_stable = self.loads.fetch_add(1, Ordering::Relaxed) < self.stable;
        Ok(if is_stable { example } else { Example::negative("changed", example.image().clone()) })
    }
}

#[test]
fn a_streamed_set_gives_the_model_of_one_in_memory_and_must_not_change() {
    let streamed = |stable| holseg::train(&Cpu, &Generated { loads: 0.into(), stable }, &epochs(1), &|_| {});
    assert!(
        streamed(usize::MAX).unwrap().model
            == holseg::train(&Cpu, &scenes(40, 0..5), &epochs(1), &|_| {}).unwrap().model
    );
    assert_eq!(streamed(5).unwrap_err().to_string(), "changed changed during training");
}

/// Bright discs on a lattice, in an image too large to be one piece.
fn discs(shift: usize) -> Example {
    let inside = |y: usize, x: usize| ((x + shift) % 90).abs_diff(45).pow(2) + (y % 110).abs_diff(55).pow(2) < 30 * 30;
    let image = Array3::from_shape_fn(
        (403, 701, 1),
        |(y, x, _)| if inside(y, x) { 0.6 } else { 0.3 } + (x * y % 7) as f32 / 50.0,
    );
    Example::new(
        "discs",
        Image::new(image).unwrap(),
        Mask::new(Array2::from_shape_fn((403, 701), |(y, x)| inside(y, x).into())).unwrap(),
    )
    .unwrap()
}

#[test]
fn a_large_image_is_learned_block_by_block() {
    let settings = Settings { unary: UnaryKind::Linear, ..epochs(1) };
    let model = holseg::train(&Cpu, &[discs(0)], &settings, &|_| {}).unwrap().model;
    assert!(pooled(&Cpu, &model, &[discs(31)]).iou() > 0.98);
}

#[test]
fn a_scaled_model_remembers_its_scale_and_answers_at_full_size() {
    let scale = Scale::new(0.3).unwrap();
    let trained = holseg::train(&Cpu, &[discs(0)], &Settings { scale, ..epochs(1) }, &|_| {}).unwrap();
    let model = Model::from_bytes(&trained.model.to_bytes()).unwrap();
    assert_eq!(model.scale(), scale);
    assert_eq!(holseg::predict(&Cpu, &model, discs(31).image()).unwrap().scores.dim(), (403, 701));
    assert!(pooled(&Cpu, &model, &[discs(31)]).iou() > 0.93);
    assert!(["0", "1.5", "NaN", "half"].iter().all(|text| text.parse::<Scale>().is_err()));
}
