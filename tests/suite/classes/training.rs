//! Learning several classes from each kind of label.

use holseg::data::{Classes, Example, Mask, Rect, VOID};
use holseg::learn::{Checkpoint, Progress};
use holseg::model::Scale;
use holseg::{Cpu, Error, Learner, Loss, Settings, Trainer};
use ndarray::{Array2, s};

use super::{SIDE, classes, example, image_of, ious, labels, shapes};
use crate::support::{Folder, epochs, train};

#[track_caller]
fn assert_learned(examples: &[Example], settings: &Settings, least: f64) {
    let found = ious(&Cpu, &train(examples, settings).model);
    assert!(found.iter().all(|&iou| iou > least), "{found:?} under {}", settings.loss);
}

#[test]
fn every_loss_finds_every_class() {
    for loss in [Loss::Pascal, Loss::Hamming, Loss::Log] {
        assert_learned(&shapes(0..9), &Settings { loss, ..epochs(1) }, 0.85);
    }
}

#[test]
fn a_class_that_lies_in_one_image_is_never_held_out() {
    let examples: Vec<_> = [0, 1, 2, 4, 5, 7, 8].into_iter().map(|seed| example(labels(seed), seed)).collect();
    for seed in 0..3 {
        let trained = train(&examples, &Settings { seed, ..epochs(1) });
        assert!(!trained.tuned_on.contains(&0) && !trained.held_out.contains(&0));
        assert!(ious(&Cpu, &trained.model)[2] > 0.6, "seed {seed}");
    }
}

#[test]
fn one_image_is_enough_and_a_smaller_scale_gives_whole_masks() {
    assert_learned(&shapes(0..1), &epochs(1), 0.6);
    let found = ious(&Cpu, &train(&shapes(0..4), &Settings { scale: Scale::new(0.75).unwrap(), ..epochs(1) }).model);
    // The rare class is under four pixels wide at that scale.
    assert!(found[0] > 0.8 && found[1] > 0.8 && found[2] > 0.4, "{found:?}");
}

#[test]
fn strokes_with_a_value_for_each_class_teach_them_all() {
    let scribbled = |seed: u64| {
        let all = labels(seed);
        let strokes = Array2::from_shape_fn((SIDE, SIDE), |(y, x)| if y % 5 == 0 { all[(y, x)] } else { VOID });
        let strokes = Mask::of_classes(strokes).unwrap();
        Example::with_trimap("strokes", image_of(&all, seed), strokes).unwrap().with_classes(classes())
    };
    assert_learned(&(0..7).map(scribbled).collect::<Vec<_>>(), &epochs(1), 0.7);
}

#[test]
fn boxes_of_several_classes_are_filled_in() {
    let boxed = |seed: u64| {
        let all = labels(seed);
        let bounds = |label: u8| {
            let columns = (0..SIDE).filter(|&x| all.slice(s![.., x]).iter().any(|&found| found == label));
            let rows = (0..SIDE).filter(|&y| all.slice(s![y, ..]).iter().any(|&found| found == label));
            let around = |span: Vec<usize>| Some(span.first()?.saturating_sub(1)..span.last()? + 2);
            Some((Rect::spanning(around(columns.collect())?, around(rows.collect())?), label))
        };
        let boxes = (1..4).filter_map(bounds).collect();
        Example::with_class_boxes("boxes", image_of(&all, seed), boxes).unwrap().with_classes(classes())
    };
    assert_learned(&(0..9).map(boxed).collect::<Vec<_>>(), &epochs(1), 0.65);
}

#[test]
fn unlabelled_images_are_labelled_with_every_class_and_do_no_harm() {
    let mut examples = shapes(0..6);
    examples.extend(shapes(10..16).iter().map(|example| Example::unlabeled(example.name(), example.image().clone())));
    let share = shapes(10..16).iter().map(|own| 1.0 - own.mask().count(0) as f64 / 1600.0).sum::<f64>() / 6.0;
    let mut settings = epochs(1);
    settings.semi.temperature = 0.2;
    let trained = train(&examples, &settings);
    assert!((trained.rounds[0].foreground_fraction - share).abs() < 0.02, "{:?}", trained.rounds);
    assert!(ious(&Cpu, &trained.model).iter().all(|&iou| iou > 0.8));
}

#[test]
fn a_run_that_is_resumed_gives_the_same_model() {
    let (folder, examples, settings) = (Folder::new(), shapes(0..3), epochs(2));
    let checkpoint = Checkpoint { path: folder.at("checkpoint"), resume: true };
    let trainer = || Trainer::new(&Cpu, &settings).with_checkpoint(Some(&checkpoint));
    let stops = |progress| match progress {
        Progress::Epoch(epoch) if epoch.epoch == 2 => std::ops::ControlFlow::Break(()),
        _ => std::ops::ControlFlow::Continue(()),
    };
    assert!(matches!(trainer().with_observer(&stops).train(&examples), Err(Error::Cancelled)));
    assert!(trainer().train(&examples).unwrap().model == train(&examples, &settings).model);
}

#[test]
fn labels_that_do_not_fit_their_classes_are_refused_by_name() {
    let refusal = |examples: &[Example], settings: &Settings| {
        holseg::train(&Cpu, examples, settings, &|_| {}).unwrap_err().to_string()
    };
    let with = |classes: Classes| [shapes(0..1).remove(0).with_classes(classes)];
    assert!(refusal(&with(Classes::default()), &epochs(1)).contains("shapes0 has the label 3"));
    assert!(refusal(&shapes(1..3), &epochs(1)).contains("no labelled pixel is of the class \"rare\""));
    let mixed = [&with(Classes::new(["a", "b", "c", "d"]).unwrap())[..], &shapes(1..2)].concat();
    assert!(refusal(&mixed, &epochs(1)).contains("shapes1 has other classes"));
    let solved = Settings { learner: Learner::CuttingPlane, unary: holseg::model::UnaryKind::Linear, ..epochs(1) };
    assert!(refusal(&shapes(0..1), &solved).contains("takes one foreground"));
    assert!(Classes::new((0..255).map(|class| class.to_string())).unwrap_err().to_string().contains("at most 254"));
}

#[test]
fn the_most_classes_train_and_predict() {
    let classes = Classes::with_background((1..255).map(|class| class.to_string())).unwrap();
    let labels = Array2::from_shape_fn((48, 48), |(y, x)| ((y / 3 * 16 + x / 3) % 255) as u8);
    let pixels =
        ndarray::Array3::from_shape_fn((48, 48, 16), |(y, x, bit)| f32::from((labels[(y, x)] >> (bit % 8)) & 1));
    let (image, mask) = (holseg::data::Image::new(pixels).unwrap(), Mask::of_classes(labels).unwrap());
    let examples = [Example::new("grid", image, mask).unwrap().with_classes(classes.clone())];
    let model = train(&examples, &Settings { features: holseg::model::FeatureKind::Raw, ..epochs(1) }).model;
    let found = holseg::predict(&Cpu, &model, examples[0].image()).unwrap().mask;
    let matrix = holseg::data::ConfusionMatrix::between(&found, examples[0].mask(), &classes).unwrap();
    assert!(matrix.mean_iou(&classes) > 0.9, "{}", matrix.mean_iou(&classes));
}
