//! What training on trimaps, scribbles and boxes promises.

use holseg::data::{Example, Mask, Rect, VOID};
use holseg::experiment::weaken::{boxed, eroded, outlined};
use holseg::model::{FeatureKind, Scale, UnaryKind};
use holseg::{Cpu, Learner, Loss, Settings};
use ndarray::Array2;
use rand::RngExt;

use crate::support::{drawn, epochs, new_gpu, pooled, random, train};

const SIDE: usize = 48;

/// A bright shape somewhere, which may run over the border. `inside` is asked about offsets from its middle.
fn shapes(seeds: std::ops::Range<u64>, inside: fn(f32, f32) -> bool) -> Vec<Example> {
    let one = |seed| {
        let rng = &mut random(seed);
        let [cx, cy] = [(); 2].map(|()| rng.random_range(11.0..37.0));
        drawn(SIDE, SIDE, seed, |x, y| if inside(x as f32 - cx, y as f32 - cy) { (0.7, 1) } else { (0.3, 0) })
    };
    seeds.map(one).collect()
}

fn disk(x: f32, y: f32) -> bool {
    x.hypot(y) < 11.0
}

/// It fills 0.6 of its box, but not the middle.
fn frame(x: f32, y: f32) -> bool {
    (7.0..11.0).contains(&x.abs().max(y.abs()))
}

/// A trimap from each pixel's distances to the foreground and the background, and its place.
fn trimap(example: &Example, label: impl Fn(f32, f32, [usize; 2]) -> u8) -> Example {
    let [near, far] = [1, 0].map(|label| example.mask().distances(label));
    let labels = Array2::from_shape_fn((SIDE, SIDE), |(y, x)| label(near[y * SIDE + x], far[y * SIDE + x], [x, y]));
    Example::with_trimap(example.name(), example.image().clone(), Mask::new(labels).unwrap()).unwrap()
}

fn iou(examples: &[Example], settings: &Settings, inside: fn(f32, f32) -> bool) -> f64 {
    pooled(&Cpu, &train(examples, settings).model, &shapes(100..108, inside)).iou()
}

fn weakened(
    seeds: std::ops::Range<u64>,
    inside: fn(f32, f32) -> bool,
    weaken: impl Fn(&Example) -> Example,
) -> Vec<Example> {
    shapes(seeds, inside).iter().map(weaken).collect()
}

#[test]
fn trimaps_teach_the_outline_wherever_it_lies_in_the_band() {
    for (inward, outward) in [(4.0, 4.0), (0.0, 7.0), (6.0, 0.0)] {
        let band = |example: &Example| {
            trimap(example, |near, far, _| {
                if far > inward {
                    1
                } else if near > outward {
                    0
                } else {
                    VOID
                }
            })
        };
        let iou = iou(&weakened(0..10, disk, band), &epochs(2), disk);
        assert!(iou > 0.9, "{inward} inward and {outward} outward: {iou}");
    }
}

#[test]
fn thin_parts_that_lie_wholly_in_the_band_are_found() {
    let lollipop = |x: f32, y: f32| x.hypot(y) < 8.0 || (x.abs() < 1.5 && y > 0.0);
    let examples = weakened(0..10, lollipop, |example| outlined(example, 3.0).unwrap());
    let iou = iou(&examples, &epochs(2), lollipop);
    assert!(iou > 0.9, "{iou}");
}

#[test]
fn sparse_scribbles_are_enough() {
    // Two strokes across the image, with a gap at each outline.
    let scribbled = |example: &Example| {
        trimap(
            example,
            |near, far, [x, y]| if (x != 24 && y != 24) || near.max(far) < 2.0 { VOID } else { u8::from(near == 0.0) },
        )
    };
    let iou = iou(&weakened(0..10, disk, scribbled), &epochs(2), disk);
    assert!(iou > 0.85, "{iou}");
}

#[test]
fn thin_scribbles_survive_a_smaller_scale() {
    // Halving takes the odd rows and columns.
    let scribbled = |example: &Example| {
        trimap(
            example,
            |near, far, [_, y]| if y % 6 != 0 || near.max(far) < 3.0 { VOID } else { u8::from(near == 0.0) },
        )
    };
    let iou = iou(
        &weakened(0..6, disk, scribbled),
        &Settings { scale: Scale::new(0.5).unwrap(), features: FeatureKind::Raw, ..epochs(1) },
        disk,
    );
    assert!(iou > 0.85, "{iou}");
}

#[test]
fn bands_beside_one_side_only_and_blank_trimaps_do_no_harm() {
    let mut examples = weakened(0..6, disk, |example| outlined(example, 3.0).unwrap());
    examples.extend(weakened(6..8, disk, |example| trimap(example, |near, _, _| if near > 3.0 { 0 } else { VOID })));
    examples.extend(weakened(8..10, disk, |example| trimap(example, |_, far, _| if far > 3.0 { 1 } else { VOID })));
    examples.extend(weakened(10..11, disk, |example| trimap(example, |_, _, _| VOID)));
    assert!(iou(&examples, &epochs(1), disk) > 0.9);
}

#[test]
fn hamming_ignores_the_band() {
    let trimaps = weakened(0..3, disk, |example| outlined(example, 3.0).unwrap());
    let as_mask = |example: &Example| Example::new("void", example.image().clone(), example.mask().clone()).unwrap();
    let settings = Settings { loss: Loss::Hamming, features: FeatureKind::Raw, test: false, ..epochs(1) };
    assert!(
        train(&trimaps, &settings).model == train(&trimaps.iter().map(as_mask).collect::<Vec<_>>(), &settings).model
    );
}

#[test]
fn boxes_teach_the_shape_inside_them_where_boxes_as_masks_do_not() {
    let examples = weakened(0..10, frame, |example| boxed(example).unwrap());
    let [filled, full] = [0.6, 1.0].map(|fullness| iou(&examples, &Settings { fullness, ..epochs(4) }, frame));
    assert!(filled > 0.75 && full < 0.65, "{filled} against {full}");
}

fn mixed() -> Vec<Example> {
    let negative = Example::negative("blank", drawn(SIDE, SIDE, 0, |_, _| (0.3, 0)).image().clone());
    let trimaps = weakened(2..4, disk, |example| outlined(example, 3.0).unwrap());
    [shapes(0..2, disk), trimaps, weakened(4..7, disk, |example| boxed(example).unwrap()), vec![negative]].concat()
}

#[test]
fn each_image_of_a_mixed_set_trains_under_its_own_loss_with_either_learner() {
    for (learner, unary, count) in
        [(Learner::Subgradient, UnaryKind::Mlp, 2), (Learner::CuttingPlane, UnaryKind::Linear, 30)]
    {
        let trained = train(&mixed(), &Settings { learner, unary, fullness: 0.78, ..epochs(count) });
        assert_eq!(trained.losses, [(Loss::Pascal, 3), (Loss::Lbc, 2), (Loss::Fullness, 3)]);
        let iou = pooled(&Cpu, &trained.model, &shapes(100..108, disk)).iou();
        assert!(iou > 0.85, "{learner:?}: {iou}");
    }
    // Without the masks, the negative is alone under its loss.
    let halved = Settings { scale: Scale::new(0.5).unwrap(), fullness: 0.78, ..epochs(1) };
    assert!(iou(&mixed()[2..], &halved, disk) > 0.8);
}

#[test]
fn weak_labels_train_on_the_gpu_with_either_learner() {
    for learner in [Learner::Subgradient, Learner::CuttingPlane] {
        let (gpu, settings) =
            (new_gpu(), Settings { learner, unary: UnaryKind::Linear, features: FeatureKind::Raw, ..epochs(1) });
        let model = holseg::train(&gpu, &mixed()[3..5], &settings, &|_| {}).unwrap().model;
        assert!(["crf/cut_round", "nn/backward"].iter().all(|kernel| gpu.shaders_run().contains(kernel)));
        assert!(pooled(&Cpu, &model, &shapes(100..108, disk)).iou() > 0.9);
    }
}

#[test]
fn the_smallest_weak_labels_train() {
    for (width, height) in [(1, 1), (2, 1), (3, 1), (9, 7)] {
        let image = drawn(width, height, 0, |x, y| (if x + y == 0 { 0.9 } else { 0.1 }, 0)).image().clone();
        let mut labels = Array2::from_elem((height, width), VOID);
        (labels[[height - 1, width - 1]], labels[[0, 0]]) = (0, 1);
        let boxed = Example::with_boxes("box", image.clone(), vec![Rect::whole(1, 1); 2]).unwrap();
        let trimap = Example::with_trimap("trimap", image.clone(), Mask::new(labels).unwrap()).unwrap();
        for example in [boxed, trimap].into_iter().take(width) {
            assert_eq!(
                holseg::predict(&Cpu, &train(&[example], &epochs(1)).model, &image).unwrap().mask.labels()[0],
                1
            );
        }
    }
}

#[test]
fn the_papers_trimaps_call_thin_parts_background() {
    let example = drawn(64, 64, 0, |x, y| (0.0, u8::from(((10..30).contains(&x) && (10..30).contains(&y)) || y == 20)));
    let row: Vec<_> = eroded(&example).unwrap().mask().labels()[20 * 64..][..64].to_vec();
    let runs: Vec<_> = row.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    assert_eq!(runs, [(0, 5), (VOID, 10), (1, 10), (VOID, 10), (0, 29)]);
}

#[test]
fn bad_boxes_and_settings_are_refused() {
    let example = shapes(0..1, disk).remove(0);
    let message = |rect| Example::with_boxes("x", example.image().clone(), vec![rect]).unwrap_err().to_string();
    assert_eq!(message(Rect::spanning(4..4, 0..9)), "x: box 1 has no area");
    assert_eq!(message(Rect::spanning(40..49, 0..9)), "x: box 1 reaches outside the image, which is 48×48");
    let message = |example: &Example, settings| {
        holseg::train(&Cpu, std::slice::from_ref(example), &settings, &|_| {}).unwrap_err().to_string()
    };
    assert!(message(&example, Settings { loss: Loss::Lbc, ..epochs(1) }).contains("`trimaps="));
    assert!(message(&example, Settings { fullness: f64::NAN, ..epochs(1) }).contains("fullness"));
    assert!(message(&example, Settings { learner: Learner::CuttingPlane, ..epochs(1) }).contains("linear"));
    assert!(
        message(&trimap(&example, |near, _, _| if near == 0.0 { 1 } else { VOID }), epochs(1)).contains("background")
    );
}
