//! What training promises.

use holseg::data::{Example, Image, Mask, VOID};
use holseg::learn::DEFAULT_EPOCHS;
use holseg::model::{FeatureKind, UnaryKind};
use holseg::{Cpu, Loss, Settings};
use ndarray::{Array2, Array3};
use rand::RngExt;

use crate::support::{drawn, epochs, in_square, new_gpu, pooled, random, scene_model, scenes, squares, train};

#[path = "../../examples/custom_margin.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod custom_margin;

/// Both runs have the same warm start, so only the hinge can set them apart.
#[test]
fn the_hinge_follows_a_margin_of_ones_own() {
    let [eager, wary] = [(16.0, 1.0), (1.0, 16.0)]
        .map(|(missed, spurious)| custom_margin::outcome(custom_margin::Costs { missed, spurious }).unwrap());
    assert!(eager.recall() > wary.recall() + 0.05 && wary.precision() > eager.precision() + 0.05, "{eager:?} {wary:?}");
}

#[test]
fn training_stops_when_held_out_data_shows_no_more_gain_unless_the_epochs_are_given() {
    let run = |epochs| train(&squares(0..6), &Settings { features: FeatureKind::Raw, epochs, ..Settings::default() });
    let stopped = run(None).history;
    assert!((2..DEFAULT_EPOCHS).contains(&stopped.len()), "{stopped:?}");
    assert_eq!(run(Some(DEFAULT_EPOCHS)).history.len(), DEFAULT_EPOCHS);
}

#[test]
fn the_default_model_finds_textured_objects_in_new_scenes() {
    let iou = pooled(&Cpu, scene_model(), &scenes(96, 100..124)).iou();
    assert!(iou > 0.6, "{iou}");
}

#[test]
fn every_loss_unary_and_feature_kind_learns() {
    for loss in [Loss::Pascal, Loss::Hamming, Loss::Log, Loss::ZeroOne] {
        for (unary, features, pairwise) in [
            (UnaryKind::Mlp, FeatureKind::Raw, false),
            (UnaryKind::Linear, FeatureKind::Raw, true),
            (UnaryKind::Linear, FeatureKind::Filters, true),
        ] {
            let settings = Settings { loss, unary, features, pairwise, ..epochs(2) };
            let trained = train(&squares(0..6), &settings);
            let iou = pooled(&Cpu, &trained.model, &squares(10..14)).iou();
            assert!(iou > 0.95 && trained.held_out_iou.unwrap() > 0.95, "{settings:?}: {iou}");
            assert!(pairwise || trained.model.pairwise().strength() == 0.0);
            assert_eq!(trained.history.len(), 2);
        }
    }
}

#[test]
fn gpu_training_runs_through_the_kernels_repeats_exactly_and_predicts_on_the_cpu() {
    let gpu = new_gpu();
    let run = || {
        holseg::train(&gpu, &squares(0..2), &Settings { unary: UnaryKind::Linear, ..epochs(1) }, &|_| {}).unwrap().model
    };
    let model = run();
    for kernel in
        ["nn/backward", "nn/adam", "nn/pick_slopes", "primitives/radix_scatter", "pascal/answers", "crf/cut_round"]
    {
        assert!(gpu.shaders_run().contains(&kernel), "{kernel}");
    }
    assert!(pooled(&Cpu, &model, &squares(10..14)).iou() > 0.9);
    assert!(model.to_bytes() == run().to_bytes());
}

#[test]
fn one_image_is_enough() {
    let trained = train(&squares(0..1), &epochs(2));
    assert!(trained.held_out_iou.is_some());
    assert!(pooled(&Cpu, &trained.model, &squares(10..14)).iou() > 0.9);
}

#[test]
fn the_smallest_images_train_without_a_held_out_score() {
    for (width, height) in [(1, 1), (2, 1), (1, 9), (7, 5)] {
        let example = [drawn(width, height, 0, |x, y| if x + y == 0 { (0.9, 1) } else { (0.1, 0) })];
        let trained = train(&example, &epochs(1));
        assert_eq!(trained.held_out_iou, None);
        assert_eq!(pooled(&Cpu, &trained.model, &example).iou(), 1.0, "{width}×{height}");
    }
}

#[test]
fn negatives_teach_what_is_not_foreground() {
    // Brighter still than the objects, so that a model which has not seen them takes them for objects.
    let decoys = |seeds: std::ops::Range<u64>| -> Vec<_> {
        seeds.map(|seed| drawn(32, 32, seed, |x, y| (if in_square(x, y, seed) { 1.0 } else { 0.3 }, 0))).collect()
    };
    let false_positives = |examples: &[Example]| {
        let model = train(examples, &epochs(2)).model;
        assert!(pooled(&Cpu, &model, &squares(10..14)).iou() > 0.9);
        pooled(&Cpu, &model, &decoys(50..54)).false_positives
    };
    assert!(false_positives(&squares(0..5)) > 400);
    assert!(false_positives(&[squares(0..5), decoys(20..40)].concat()) < 20);
}

#[test]
fn void_pixels_are_not_learned_as_background() {
    // Three quarters of each object are void. As background, they would outvote the rest.
    let partly_labelled = |seed| {
        drawn(
            32,
            32,
            seed,
            |x, y| if in_square(x, y, seed) { (0.7, if y % 4 == 0 { 1 } else { VOID }) } else { (0.3, 0) },
        )
    };
    let model = train(
        &(0..6).map(partly_labelled).collect::<Vec<_>>(),
        &Settings { loss: Loss::Hamming, features: FeatureKind::Raw, ..epochs(2) },
    )
    .model;
    assert!(pooled(&Cpu, &model, &squares(10..14)).iou() > 0.95);
}

#[test]
fn position_is_used_only_where_it_gains() {
    let framed: Vec<_> = (0..10)
        .map(|seed| drawn(96, 96, seed, |x, y| (0.5, u8::from((30..48).contains(&x) && (40..70).contains(&y)))))
        .collect();
    assert!(train(&framed, &epochs(1)).model.bank().has_position());
    assert!(!train(&framed[..5], &Settings { position: false, ..epochs(1) }).model.bank().has_position());
    assert!(!scene_model().bank().has_position());
}

#[test]
fn mirroring_is_dropped_where_it_would_change_the_answer() {
    let slanted = |seed| {
        drawn(32, 32, seed, |x, y| {
            let (is_object, stripe) =
                ((x + seed as usize * 5) % 32 < 16, |along: usize| 0.5 + 0.2 * (along as f32).sin());
            (stripe(if is_object { x + y } else { x + 32 - y }), is_object.into())
        })
    };
    let model = train(&(0..10).map(slanted).collect::<Vec<_>>(), &epochs(1)).model;
    assert!(pooled(&Cpu, &model, &(10..14).map(slanted).collect::<Vec<_>>()).iou() > 0.9);
}

#[test]
fn structure_is_looked_for_in_the_colour_that_shows_it() {
    // Faint green lines under strong red blotches, which swamp them in any fixed brightness.
    let veined = |seed: u64| {
        let rng = &mut random(seed);
        let blotches = Array2::from_shape_simple_fn((24, 24), || rng.random_range(0.0..1.0));
        let is_line = |y: usize, x: usize| (x + y / 2 + seed as usize) % 13 < 3;
        let image = Array3::from_shape_fn((48, 48, 3), |(y, x, channel)| match channel {
            1 => 0.5 - 0.03 * f32::from(is_line(y, x)) + rng.random_range(-0.02..0.02),
            _ => blotches[[y / 2, x / 2]],
        });
        let mask = Array2::from_shape_fn((48, 48), |(y, x)| is_line(y, x).into());
        Example::new("veined", Image::new(image).unwrap(), Mask::new(mask).unwrap()).unwrap()
    };
    let model = train(&(0..6).map(veined).collect::<Vec<_>>(), &epochs(1)).model;
    let [red, green, blue] = model.bank().brightness();
    assert!(red == 0.0 && green > 1.0 && blue == 0.0);
    assert!(pooled(&Cpu, &model, &[veined(9)]).iou() > 0.85);
}

#[test]
fn the_range_of_the_values_does_not_matter() {
    let dimmed = |examples: Vec<Example>| -> Vec<_> {
        let dim = |example: &Example| {
            Example::new("dim", Image::new(&example.image().pixels() * 1e-20).unwrap(), example.mask().clone()).unwrap()
        };
        examples.iter().map(dim).collect()
    };
    let model = train(&dimmed(squares(0..5)), &epochs(1)).model;
    assert!(pooled(&Cpu, &model, &dimmed(squares(10..14))).iou() > 0.95);
}

#[test]
fn sets_that_cannot_be_learned_are_refused() {
    let message = |examples: &[Example]| holseg::train(&Cpu, examples, &epochs(1), &|_| {}).unwrap_err().to_string();
    assert!(message(&[]).contains("foreground"));
    assert!(message(&[drawn(8, 8, 0, |_, _| (0.0, 0))]).contains("foreground"));
    let five = Example::negative("five", Image::new(Array3::zeros((4, 4, 5))).unwrap());
    assert_eq!(message(&[squares(0..1), vec![five]].concat()), "drawn0 has 1 channels but five has 5");
}
