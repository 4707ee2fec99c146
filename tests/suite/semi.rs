//! What training on unlabelled images promises.

use std::fs;
use std::ops::Range;

use holseg::data::{Example, Mask, VOID};
use holseg::experiment::weaken::{boxed, outlined};
use holseg::infer::Distance;
use holseg::learn::{Regularizer, Semi};
use holseg::model::{FeatureKind, UnaryKind};
use holseg::{Cpu, Learner, Loss, Settings};
use ndarray::Array2;
use rand::RngExt;

use crate::support::{drawn, epochs, holseg, in_square, new_gpu, pooled, random, squares, train, write_set};

fn unlabeled(examples: Vec<Example>) -> Vec<Example> {
    examples.iter().map(|example| Example::unlabeled(example.name(), example.image().clone())).collect()
}

/// A disk near the middle, in a frame of some size. The labelled images show it bright, and others down to `faintest`.
fn portraits(seeds: Range<u64>, faintest: f32) -> Vec<Example> {
    let one = |seed| {
        let rng = &mut random(seed);
        let (width, height, shade) =
            (rng.random_range(20..40), rng.random_range(20..40), rng.random_range(faintest..0.9));
        let [cx, cy] = [(); 2].map(|()| rng.random_range(0.45..0.55));
        let is_inside = |x: usize, y: usize| (x as f32 / width as f32 - cx).hypot(y as f32 / height as f32 - cy) < 0.3;
        drawn(width, height, seed, |x, y| if is_inside(x, y) { (shade, 1) } else { (0.2, 0) })
    };
    seeds.map(one).collect()
}

fn quick(semi: Semi) -> Settings {
    Settings { features: FeatureKind::Raw, unary: UnaryKind::Linear, semi, ..epochs(1) }
}

#[test]
fn unlabelled_images_of_any_size_teach_what_the_labelled_ones_do_not_show() {
    let (labelled, test) = (portraits(0..5, 0.85), portraits(100..130, 0.4));
    let examples = [labelled.clone(), unlabeled(portraits(10..50, 0.4))].concat();
    let alone = pooled(&Cpu, &train(&labelled, &quick(Semi::default())).model, &test).iou();
    assert!(alone < 0.8, "{alone}");
    for (regularizer, distance, temperature, loss) in [
        (Regularizer::GraphCardinality, Distance::Hamming, 0.0, Loss::Auto),
        (Regularizer::GraphCardinality, Distance::Pascal, 0.0, Loss::Hamming),
        (Regularizer::GraphCardinality, Distance::Hamming, 0.5, Loss::Log),
        (Regularizer::Cardinality, Distance::Hamming, 0.0, Loss::Auto),
    ] {
        let settings =
            Settings { loss, ..quick(Semi { regularizer, distance, temperature, foreground_fraction: None }) };
        let trained = train(&examples, &settings);
        let iou = pooled(&Cpu, &trained.model, &test).iou();
        assert!(iou > alone + 0.08, "{iou} against {alone}: {settings:?} {:?}", trained.rounds);
        assert!(!trained.rounds.is_empty());
        for round in &trained.rounds {
            assert_eq!(
                (round.graph_weight > 0.0, round.gap.is_some()),
                (regularizer.has_graph(), distance == Distance::Hamming)
            );
        }
    }
}

#[test]
fn a_stated_foreground_fraction_is_kept_to() {
    let examples = [portraits(0..5, 0.85), unlabeled(portraits(10..30, 0.4))].concat();
    for pairwise in [false, true] {
        let semi = Semi { regularizer: Regularizer::Cardinality, foreground_fraction: Some(0.1), ..Semi::default() };
        let first = train(&examples, &Settings { pairwise, ..quick(semi) }).rounds[0];
        assert!((0.08..0.135).contains(&first.foreground_fraction) && first.gap.unwrap() < 0.01, "{first:?}");
    }
}

#[test]
fn aligned_images_give_the_net_position_and_weak_labels_serve_too() {
    let labelled = portraits(0..5, 0.85);
    let weak =
        [labelled[..3].to_vec(), vec![boxed(&labelled[3]).unwrap(), outlined(&labelled[4], 2.0).unwrap()]].concat();
    let trained = train(&[weak, unlabeled(portraits(10..30, 0.4))].concat(), &epochs(1));
    assert!(trained.model.bank().has_position() && trained.kept_round > 0 && trained.unlabeled == 20);
    assert!(pooled(&Cpu, &trained.model, &portraits(100..110, 0.4)).iou() > 0.85);
}

#[test]
fn clean_unlabelled_images_invent_no_foreground() {
    // Stains that are nearly as bright as the threshold of the labelled images.
    let clean = |seeds: Range<u64>| -> Vec<_> {
        seeds.map(|seed| drawn(32, 32, seed, |x, y| (if in_square(x, y, seed) { 0.4 } else { 0.3 }, 0))).collect()
    };
    let settings = quick(Semi::default());
    let trained = train(&[squares(0..6), unlabeled([clean(20..56), squares(60..64)].concat())].concat(), &settings);
    let [before, after] = [&train(&squares(0..6), &settings).model, &trained.model]
        .map(|model| pooled(&Cpu, model, &clean(100..120)).false_positives);
    assert!(
        after <= before
            && trained.rounds.iter().all(|round| round.is_mostly_empty() && round.cardinality_weight == 0.0)
    );
    assert!((0.01..0.02).contains(&trained.rounds[0].foreground_fraction), "{:?}", trained.rounds);
}

#[test]
fn the_count_is_not_made_up_from_empty_images_or_from_strokes() {
    let blanks = (200..212).map(|seed| drawn(30, 30, seed, |_, _| (0.2, 0))).collect();
    let rest = unlabeled([portraits(10..28, 0.85), blanks].concat());
    // One stroke across each image, on which the foreground has twice its share of the whole.
    let scribbled = |example: &Example| {
        let (width, height) = (example.mask().width(), example.mask().height());
        let label =
            |(y, x): (usize, usize)| if y == height / 2 { example.mask().labels()[y * width + x] } else { VOID };
        Example::with_trimap(
            "stroke",
            example.image().clone(),
            Mask::new(Array2::from_shape_fn((height, width), label)).unwrap(),
        )
        .unwrap()
    };
    for (labelled, loss) in
        [(portraits(0..5, 0.85), Loss::Auto), (portraits(0..5, 0.85).iter().map(scribbled).collect(), Loss::Hamming)]
    {
        let trained = train(&[labelled, rest.clone()].concat(), &Settings { loss, ..quick(Semi::default()) });
        assert!(
            !trained.rounds.is_empty()
                && trained.rounds.iter().all(|round| (0.16..0.18).contains(&round.foreground_fraction)),
            "{:?}",
            trained.rounds
        );
    }
}

#[test]
fn a_count_that_would_overrule_a_sure_model_is_turned_down() {
    let disks = |seeds: Range<u64>, radius: f32| -> Vec<_> {
        let is_inside = move |x: usize, y: usize| (x as f32 - 16.0).hypot(y as f32 - 16.0) < radius;
        seeds.map(|seed| drawn(32, 32, seed, |x, y| if is_inside(x, y) { (0.8, 1) } else { (0.2, 0) })).collect()
    };
    let negatives = (50..60).map(|seed| drawn(32, 32, seed, |_, _| (0.2, 0))).collect();
    // Larger objects than the labelled ones; and the same, where negatives lower the labelled images' share.
    for (radius, more) in [(14.0, Vec::new()), (9.0, negatives)] {
        let trained =
            train(&[disks(0..5, 9.0), more, unlabeled(disks(10..34, radius))].concat(), &quick(Semi::default()));
        let iou = pooled(&Cpu, &trained.model, &disks(100..104, radius)).iou();
        assert!(iou > 0.95, "{iou} {:?}", trained.rounds);
    }
}

#[test]
fn rounds_run_on_the_gpu_and_after_the_cutting_plane_learner() {
    let examples = [portraits(0..2, 0.85), unlabeled(portraits(10..13, 0.4))].concat();
    let gpu = new_gpu();
    let trained =
        holseg::train(&gpu, &examples, &Settings { learner: Learner::CuttingPlane, ..quick(Semi::default()) }, &|_| {})
            .unwrap();
    assert!(
        gpu.shaders_run().contains(&"crf/linked_flows")
            && pooled(&Cpu, &trained.model, &portraits(100..104, 0.85)).iou() > 0.95
    );
}

#[test]
fn the_smallest_unlabelled_sets_train() {
    for (width, height) in [(1, 1), (2, 1), (1, 70)] {
        let image = |seed| drawn(width, height, seed, |x, y| if x + y == 0 { (0.9, 1) } else { (0.1, 0) });
        for semi in [
            Semi::default(),
            Semi { foreground_fraction: Some(0.0), temperature: 1.0, distance: Distance::Pascal, ..Semi::default() },
        ] {
            let trained = train(&[vec![image(0)], unlabeled(vec![image(1)])].concat(), &Settings { semi, ..epochs(1) });
            assert!(trained.unlabeled == 1 && !trained.rounds.is_empty());
            assert!(trained.rounds.iter().all(|round| round.foreground_fraction.is_finite()));
        }
    }
}

#[test]
fn the_command_counts_each_image_once_and_says_what_it_turned_down() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    // Specks at random places, about which neither position nor a like image says anything.
    let specks = |seed: u64| {
        drawn(32, 32, seed, |x, y| {
            if random(seed << 16 | (32 * y + x) as u64).random_ratio(1, 9) { (0.8, 1) } else { (0.2, 0) }
        })
    };
    write_set(&path.join("set"), &(0..5).map(specks).collect::<Vec<_>>());
    write_set(&path.join("more"), &(3..12).map(specks).collect::<Vec<_>>());
    let run = |flags: &str| {
        holseg(
            path,
            &format!(
                "train --images set/images --masks set/masks --out m --overwrite --features raw --epochs 1 --json {flags}"
            ),
        )
    };

    let copies = run("--unlabeled more/images");
    assert_eq!((&copies.json()["images"], &copies.json()["unlabeled"]), (&5.into(), &7.into()));
    assert!(copies.stderr.contains("graph regularizer was turned off"), "{}", copies.stderr);
    let same = run("--unlabeled set");
    assert!(same.json()["unlabeled"] == 0 && same.stderr.contains("none was added"));

    fs::create_dir(path.join("empty")).unwrap();
    run("--unlabeled empty").fails_with(&["empty", "no image files"]);
    fs::write(path.join("more/images/broken.png"), "no picture").unwrap();
    run("--unlabeled more/images").fails_with(&["broken.png", "cannot be decoded"]);
    for wrong in [
        "--temperature 1",
        "--regularizer graph",
        "--unlabeled set --temperature -1",
        "--unlabeled set --foreground-fraction 2",
    ] {
        assert_eq!(run(wrong).status, Some(2), "{wrong}");
    }
}

#[test]
fn reproduce_semi_crosses_domains_and_plots() {
    let folder = tempfile::tempdir().unwrap();
    for (part, examples) in
        [("a/train", portraits(0..6, 0.85)), ("b/train", portraits(10..50, 0.4)), ("b/test", portraits(100..130, 0.4))]
    {
        write_set(&folder.path().join(part), &examples);
    }
    let run = |flags: &str| {
        holseg(
            folder.path(),
            &format!("reproduce semi --data a --target b --features raw --unary linear --epochs 1 {flags}"),
        )
    };
    let row = run("--labeled 5 --repeats 2 --json").json()["rows"][0].clone();
    let [initial, _, _, both] =
        ["initial", "self_training", "graph", "graph_cardinality"].map(|model| row[model].as_f64().unwrap());
    assert!(
        row["labeled"] == 5
            && both > initial + 0.02
            && row["accuracy"]["graph"]["draws"].as_array().unwrap().len() == 2,
        "{row}"
    );
    assert!(
        fs::read_to_string(folder.path().join("holseg-reproduce/a-semi.svg")).unwrap().contains("graph+cardinality")
    );
    run("--labeled 7").fails_with(&["6 training images", "--labeled"]);
}
