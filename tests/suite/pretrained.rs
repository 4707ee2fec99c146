//! Training and prediction with a backbone, which here is a small random network.

use std::path::Path;

use holseg::data::{Confusion, Example, Image, Mask, Rect, VOID, View};
use holseg::infer::Predictor;
use holseg::io::npy;
use holseg::learn::{Checkpoint, Progress, train_with_checkpoint};
use holseg::model::{FeatureKind, UnaryKind};
use holseg::unary::Backbone;
use holseg::{Backend, Cpu, Learner, Loss, Model, Settings};
use ndarray::Array2;
use rand::RngExt;

use crate::classes;
use crate::support::{Folder, drawn, epochs, gpu, holseg_with, in_square, pooled, random, squares, train, write_set};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2");

fn backbone() -> Backbone {
    Backbone::open(&Path::new(FIXTURE).join("backbone")).unwrap()
}

fn settings() -> Settings {
    Settings { features: FeatureKind::Dinov2Small, backbone: Some(backbone()), ..epochs(1) }
}

fn fixture() -> Model {
    Model::load(&Path::new(FIXTURE).join("model.safetensors")).unwrap()
}

/// The scores pin the probe and every extra plane.
#[test]
fn a_version_2_model_gives_the_scores_that_it_gave_when_saved() {
    fn check(backend: &impl Backend) {
        let (folder, model) = (Path::new(FIXTURE), fixture().with_backbone(backbone()).unwrap());
        let scores = holseg::predict(backend, &model, &Image::open(&folder.join("image.png")).unwrap()).unwrap().scores;
        let expected = npy::read_floats(&folder.join("scores.npy")).unwrap();
        assert!(scores.len() == expected.len() && scores.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 2e-2));
    }
    check(&Cpu);
    check(gpu());
    assert_eq!(fixture().to_bytes(), std::fs::read(Path::new(FIXTURE).join("model.safetensors")).unwrap());
}

#[test]
fn every_loss_learns_beside_a_backbone() {
    let linear = Settings { learner: Learner::CuttingPlane, unary: UnaryKind::Linear, epochs: Some(8), ..settings() };
    let by_steps = [Loss::Pascal, Loss::Hamming, Loss::Log, Loss::ZeroOne].map(|loss| Settings { loss, ..settings() });
    for (settings, images) in by_steps.into_iter().chain([linear]).zip([6, 1, 6, 3, 6]) {
        let model = train(&squares(0..images), &settings).model;
        assert!(model.bank().probe().is_some() && pooled(&Cpu, &model, &squares(20..24)).iou() > 0.85, "{settings:?}");
    }
}

#[test]
fn several_classes_learn_beside_a_backbone_and_survive_their_file() {
    let bytes = train(&classes::shapes(0..7), &settings()).model.to_bytes();
    let model = Model::from_bytes(&bytes).unwrap().with_backbone(backbone()).unwrap();
    for found in [classes::ious(&Cpu, &model), classes::ious(gpu(), &model)] {
        assert!(found.iter().all(|&iou| iou > 0.7), "{found:?}");
    }
}

#[test]
fn weak_labels_and_unlabelled_images_go_with_it_and_can_be_resumed() {
    let weaken = |(seed, square): (u64, Example)| {
        let (image, first) = (square.image().clone(), square.mask().labels().iter().position(|&on| on == 1).unwrap());
        let is_edge =
            |x: usize, y: usize| in_square(x + 1, y + 1, seed) != in_square(x.wrapping_sub(1), y.wrapping_sub(1), seed);
        let band =
            Array2::from_shape_fn((32, 32), |(y, x)| if is_edge(x, y) { VOID } else { in_square(x, y, seed).into() });
        match seed {
            0..3 => Example::with_trimap("trimap", image, Mask::new(band).unwrap()).unwrap(),
            3..6 => {
                Example::with_boxes("box", image, vec![Rect { x: first % 32, y: first / 32, width: 12, height: 12 }])
                    .unwrap()
            }
            _ => Example::unlabeled("more", image),
        }
    };
    let (examples, folder): (Vec<_>, _) = ((0..).zip(squares(0..10)).map(weaken).collect(), Folder::new());
    let (checkpoint, settings) =
        (Checkpoint { path: folder.at("checkpoint"), resume: true }, Settings { fullness: 0.95, ..settings() });
    let run = |watch: &dyn Fn(Progress)| train_with_checkpoint(&Cpu, &examples, &settings, Some(&checkpoint), watch);
    let unbroken = run(&|_| {}).unwrap();
    let is_repeated = |event| matches!(event, Progress::WarmStart(_) | Progress::Epoch(_));
    let resumed = run(&|event| assert!(!is_repeated(event), "{event:?}")).unwrap();
    assert!(unbroken.model == resumed.model && unbroken.unlabeled == 4 && !unbroken.rounds.is_empty());
    assert!(pooled(&Cpu, &unbroken.model, &squares(20..24)).iou() > 0.85);
}

/// Features that tell a patch's place let a probe learn any mask by heart.
#[test]
fn labels_that_have_nothing_to_do_with_their_images_do_not_score_well() {
    let example = |seed: u64| {
        drawn(48, 48, seed, |x, y| (0.5, u8::from(random(16 * seed + (y / 12 * 4 + x / 12) as u64).random_ratio(1, 3))))
    };
    for images in [2, 4] {
        // A test has only a few blocks, so one draw can be right by chance.
        let estimate = |seed| {
            let settings = Settings { backbone: Some(Backbone::random(64, 1, 0)), seed, ..settings() };
            train(&(0..images).map(example).collect::<Vec<_>>(), &settings).held_out_iou.unwrap()
        };
        let ious: Vec<f64> = (0..4).map(estimate).collect();
        assert!(ious.iter().sum::<f64>() / 4.0 < 0.7, "{ious:?}");
    }
}

#[test]
fn a_sliver_of_16_bits_is_stretched_for_the_backbone_as_for_the_filters() {
    let sliver = |square: &Example| {
        let image = Image::new(square.image().pixels().mapv(|value| 0.5 + value / 256.0)).unwrap();
        Example::new("sliver", image, square.mask().clone()).unwrap()
    };
    let examples: Vec<_> = squares(0..6).iter().map(sliver).collect();
    let model = train(&examples[..5], &settings()).model;
    let view = View::from(Predictor::new(&Cpu, &model).unwrap().pyramid(examples[5].image(), &|_| {}).unwrap());
    let labels = view.extra(view.frame()).chunks(8).map(|extra| u8::from(extra[0] > 0.0)).collect();
    let hinted = Mask::new(Array2::from_shape_vec((32, 32), labels).unwrap()).unwrap();
    assert!(Confusion::between(&hinted, examples[5].mask()).unwrap().iou() > 0.8);
}

#[test]
fn a_large_image_is_encoded_in_tiles_that_leave_no_seams() {
    let model = train(&squares(0..6), &settings()).model;
    let is_lit = |x: usize, y: usize| (x / 400 + y / 300).is_multiple_of(2);
    let board = drawn(2400, 1200, 0, |x, y| if is_lit(x, y) { (0.7, 1) } else { (0.3, 0) });
    let passes = std::cell::Cell::new(0);
    let pyramid =
        Predictor::new(&Cpu, &model).unwrap().pyramid(board.image(), &|_| passes.set(passes.get() + 1)).unwrap();
    let view = View::from(pyramid);
    assert_eq!((passes.get(), view.extra_level()), (8, Some(2)));
    let extra = view.extra(Rect::whole(600, 300));
    for (cell, extra) in extra.chunks(8).enumerate() {
        let (x, y) = (cell % 600 * 4, cell / 600 * 4);
        let is_inside = (50..350).contains(&(x % 400)) && (50..250).contains(&(y % 300));
        assert!(!is_inside || (extra[5] > 0.0) == is_lit(x, y), "{x} {y}");
    }
}

#[test]
fn images_of_any_shape_are_encoded() {
    let model = fixture().with_backbone(backbone()).unwrap();
    for (width, height) in [(1, 1), (3, 700), (9000, 2)] {
        let prediction = holseg::predict(&Cpu, &model, drawn(width, height, 0, |_, _| (0.3, 0)).image()).unwrap();
        assert!(prediction.scores.dim() == (height, width) && prediction.scores.iter().all(|score| score.is_finite()));
    }
}

#[test]
fn the_command_line_takes_a_folder_of_weights_and_refuses_any_others() {
    let folder = Folder::new();
    write_set(&folder.at("."), &squares(0..2));
    let weights = std::fs::read(Path::new(FIXTURE).join("backbone/model.safetensors")).unwrap();
    let mut altered = weights.clone();
    altered[weights.len() - 4] ^= 1;
    folder.write("dino/model.safetensors", weights).write("other/model.safetensors", altered);
    let cache = folder.at("cache");
    let run = |arguments: &str| {
        let variables = [("HF_HUB_OFFLINE", "1"), ("HF_HUB_CACHE", cache.to_str().unwrap())];
        holseg_with(&folder.at("."), &format!("{arguments} --backend cpu --json"), &variables)
    };
    let (train, predict) =
        ("train --images images --masks masks --epochs 1 --out model", "predict --model model --out out images");
    run(&format!("{train} --features dinov2-small")).fails_with(&["facebook/dinov2-small", "--weights"]);
    run(&format!("{train} --features dinov2-small --weights images")).fails_with(&["images", "model.safetensors"]);
    run(&format!("{train}.safetensors --features dinov2-small --weights dino --overwrite")
        .replace("--out ", "--out dino/"))
    .fails_with(&["is an input"]);
    assert_eq!(run(&format!("{train} --weights dino")).status, Some(2));
    run(&format!("{train} --features dinov2-small --weights dino")).json();
    assert_eq!(run(&format!("{predict} --weights dino")).json()["images"], 2);
    run(&format!("{predict} --weights other")).fails_with(&["other", "SHA-256", backbone().checksum()]);
    run(predict).fails_with(&["other weights", "--weights"]);
    assert!(!cache.exists());
}
