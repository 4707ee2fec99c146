//! Paths, positive examples and rivals under the losses of weak labels.

use holseg::backend::{Pairwise, Shape, Truth};
use holseg::data::{Mask, Pyramid, Rect, VOID};
use holseg::experiment::weaken::outlined;
use holseg::infer::{Field, field_of};
use holseg::loss::{Fullness, Lbc, Margin, Paths, UNKNOWN, ZeroOne};
use holseg::{Backend, Cpu};
use ndarray::Array2;
use rand::RngExt;

use crate::constrained_cut::constrained_cut;
use crate::support::{Random, gpu, labellings, random, random_contrasts, scene_model, scenes};

fn random_field(shape: Shape, strength: f32, rng: &mut Random) -> Field<Cpu> {
    Field {
        shape,
        scores: (0..shape.pixels()).map(|_| rng.random_range(-3.0..3.0)).collect(),
        contrasts: random_contrasts(shape, rng),
        pairwise: Pairwise::new([strength / 4.0; 4]).unwrap(),
        truth: Truth::new(&Cpu, &vec![0; shape.pixels()]).unwrap(),
    }
}

fn on<B: Backend>(backend: &B, field: &Field<Cpu>) -> Field<B> {
    let [scores, contrasts] = [&field.scores, &field.contrasts].map(|values| backend.upload(values).unwrap());
    let truth = Truth::new(backend, &field.truth.download(&Cpu).unwrap()).unwrap();
    Field { shape: field.shape, scores, contrasts, pairwise: field.pairwise, truth }
}

/// `f(y) − f(y*)`.
fn score(field: &Field<Cpu>, labels: &[u8]) -> f64 {
    field.tally(&Cpu, &labels.to_vec()).unwrap().preference(field.pairwise)
}

fn best(field: &Field<Cpu>, loss: impl Fn(&[u8]) -> f64) -> f64 {
    labellings(field.shape.pixels()).map(|labels| score(field, &labels) + loss(&labels)).fold(f64::MIN, f64::max)
}

fn random_trimap(shape: Shape, known_share: f64, rng: &mut Random) -> Vec<u8> {
    (0..shape.pixels()).map(|_| if rng.random_bool(known_share) { rng.random_range(0..2) } else { UNKNOWN }).collect()
}

fn random_boxes(shape: Shape, most: usize, rng: &mut Random) -> Vec<Rect> {
    let count = rng.random_range(1..=most);
    let mut span = |len: usize| {
        let start = rng.random_range(0..len);
        start..rng.random_range(start + 1..=len)
    };
    (0..count).map(|_| Rect::spanning(span(shape.width), span(shape.height))).collect()
}

#[test]
fn distances_are_euclidean() {
    let rng = &mut random(0);
    for case in 0..60 {
        let labels = Array2::from_shape_simple_fn((1 + case % 9, 1 + case % 13), || u8::from(rng.random_ratio(1, 12)));
        let found = Mask::new(labels.clone()).unwrap().distances(1);
        for (((y, x), _), found) in labels.indexed_iter().zip(found) {
            let on = labels.indexed_iter().filter(|(_, label)| **label == 1);
            let least =
                on.map(|((v, u), _)| (v.abs_diff(y) as f32).hypot(u.abs_diff(x) as f32)).fold(f32::INFINITY, f32::min);
            assert!(found == least || (found - least).abs() < 1e-5);
        }
    }
}

#[test]
fn paths_cross_the_band_cover_it_and_stay_linear_in_its_area() {
    // A ring, cut by the border.
    let radius = |pixel: usize| ((pixel % 60) as f32 - 10.0).hypot((pixel / 60) as f32 - 30.0);
    let ring: Vec<u8> =
        (0..3600).map(|pixel| [1, UNKNOWN, 0][(radius(pixel) / 8.0 - 1.0).clamp(0.0, 2.0) as usize]).collect();
    // Two dots, between which all shortest paths share their ends.
    let mut dots = vec![UNKNOWN; 400 * 400];
    (dots[0], dots[399]) = (1, 0);
    for (width, trimap) in [(60, &ring), (400, &dots)] {
        let (paths, mut is_covered) = (Paths::new(width, trimap, &[0]), vec![false; trimap.len()]);
        let are_beside = |a: usize, b: usize| (a % width).abs_diff(b % width) + (a / width).abs_diff(b / width) == 1;
        for path in paths.iter().map(|path| path.iter().map(|&pixel| pixel as usize).collect::<Vec<_>>()) {
            assert!(path.windows(2).all(|pair| are_beside(pair[0], pair[1])));
            assert_eq!(path.iter().collect::<std::collections::HashSet<_>>().len(), path.len());
            let touches =
                |end: usize, side: u8| (0..trimap.len()).any(|pixel| trimap[pixel] == side && are_beside(pixel, end));
            assert!(width == 400 || (touches(path[0], 1) && touches(path[path.len() - 1], 0)));
            path.iter().for_each(|&pixel| is_covered[pixel] = true);
        }
        assert!(trimap.iter().zip(is_covered).all(|(&label, is_covered)| is_covered == (label == UNKNOWN)));
        assert!(paths.pixels().len() < 3 * trimap.len());
    }
}

#[test]
fn a_band_beside_only_one_side_has_no_paths() {
    const U: u8 = UNKNOWN;
    assert!(Paths::new(4, &[1, U, U, 1, U, U, U, U], &[0]).pixels().is_empty());
    assert_eq!(Paths::new(7, &[0, U, 0, U, U, 1, U], &[0]).iter().collect::<Vec<_>>(), [[4, 3]]);
    // Nothing leads across a void pixel, the end of a row, or the edge of a window.
    assert!(Paths::new(5, &[1, U, VOID, U, 0], &[0]).pixels().is_empty());
    assert!(Paths::new(2, &[1, U, 0, 1], &[0]).pixels().is_empty());
    assert!(Paths::new(1, &[1, U, U, 0], &[0, 2]).pixels().is_empty());
}

#[test]
fn a_trimaps_positive_example_has_zero_loss_and_is_nearly_the_best() {
    let (rng, mut totals) = (&mut random(1), [0.0; 2]);
    for case in 0..200 {
        let shape = if case < 100 { Shape { width: 1 + case % 4, height: 3 } } else { Shape { width: 24, height: 17 } };
        let field = random_field(shape, [0.0, 1.0, 5.0][case % 3], rng);
        let lbc = Lbc::new(shape.width, random_trimap(shape, [0.3, 0.03][case / 150], rng), &[0], 1.0);
        let (found, exact) = (lbc.zero_loss(&Cpu, &field).unwrap(), constrained_cut(&field, &lbc));
        assert_eq!([lbc.loss(&found), lbc.loss(&exact)], [0.0; 2]);
        assert!(score(&field, &found) <= score(&field, &exact) + 1e-4);
        if case < 100 {
            let searched = best(&field, |labels| if lbc.loss(labels) == 0.0 { 0.0 } else { f64::MIN });
            assert!((score(&field, &exact) - searched).abs() < 1e-4);
        }
        if case % 25 == 0 {
            assert_eq!(lbc.loss(&lbc.zero_loss(gpu(), &on(gpu(), &field)).unwrap()), 0.0);
        }
        let shortfall = score(&field, &exact) - score(&field, &found);
        totals =
            [totals[0] + shortfall, totals[1] + field.scores.iter().map(|score| f64::from(score.abs())).sum::<f64>()];
    }
    assert!(totals[0] < 0.01 * totals[1], "{totals:?}");
}

#[test]
fn on_scenes_the_positive_example_is_within_a_hundredth_of_the_constrained_cut() {
    for example in scenes(96, 200..206) {
        let (labels, pyramid) =
            (outlined(&example, 5.5).unwrap().mask().labels().to_vec(), Pyramid::new(example.image()));
        let with_band =
            |band: u8| labels.iter().map(|&label| if label == VOID { band } else { label }).collect::<Vec<_>>();
        let (lbc, mut field) =
            (Lbc::new(96, with_band(UNKNOWN), &[0], 1.0), field_of(&Cpu, scene_model(), &pyramid).unwrap());
        field.truth = Truth::new(&Cpu, &with_band(0)).unwrap();
        let exact = score(&field, &constrained_cut(&field, &lbc));
        for found in [lbc.zero_loss(&Cpu, &field).unwrap(), lbc.zero_loss(gpu(), &on(gpu(), &field)).unwrap()] {
            assert!(
                lbc.loss(&found) == 0.0 && score(&field, &found) >= 0.99 * exact,
                "{} of {exact}",
                score(&field, &found)
            );
        }
    }
}

#[test]
fn the_lbc_rival_is_exact_on_a_lone_path_and_close_on_a_grid() {
    let (rng, mut totals) = (&mut random(2), [0.0; 2]);
    for case in 0..240 {
        let is_lone = case < 120;
        let shape = if is_lone { Shape { width: 3 + case % 8, height: 1 } } else { Shape { width: 6, height: 2 } };
        let mut field = random_field(shape, if is_lone { 0.0 } else { 1.0 }, rng);
        let row = [vec![1], vec![UNKNOWN; shape.width - 2], vec![0]].concat();
        let lbc = Lbc::new(shape.width, row.repeat(shape.height), &[0], [0.0, 1.0, 5.0][case % 3]);
        field.truth = Truth::new(&Cpu, &lbc.zero_loss(&Cpu, &field).unwrap()).unwrap();
        let (found, exact) = (lbc.most_violating(&Cpu, &field).unwrap(), best(&field, |labels| lbc.loss(labels)));
        assert!((found.hinge - score(&field, &found.labels) - lbc.loss(&found.labels)).abs() < 1e-4);
        assert!(!is_lone || (found.hinge - exact).abs() < 1e-4, "{} for {exact}", found.hinge);
        if case % 40 == 2 {
            assert!((lbc.most_violating(gpu(), &on(gpu(), &field)).unwrap().hinge - found.hinge).abs() < 1e-2);
        }
        totals = if is_lone { totals } else { [totals[0] + found.hinge, totals[1] + exact] };
    }
    assert!(totals[0] > 0.95 * totals[1], "{totals:?}");
}

#[test]
fn overlapping_boxes_are_always_filled_without_loss() {
    let rng = &mut random(3);
    for case in 0..400 {
        let shape = Shape { width: 1 + case % 23, height: 1 + case % 17 };
        let (field, boxes) = (random_field(shape, [0.0, 2.0, 40.0][case % 3], rng), random_boxes(shape, 9, rng));
        let share = [0.05, 0.5, 0.6, 0.97, 1.0][case % 5];
        let fullness = Fullness::new(shape, boxes.clone(), share);
        let labels = if case % 57 == 0 {
            fullness.zero_loss(gpu(), &on(gpu(), &field))
        } else {
            fullness.zero_loss(&Cpu, &field)
        }
        .unwrap();
        assert_eq!(fullness.loss(&labels), 0.0);
        let pixels = |rect: Rect| rect.rows().flat_map(move |y| rect.columns().map(move |x| y * shape.width + x));
        let inside: std::collections::HashSet<_> = boxes.iter().copied().flat_map(pixels).collect();
        assert!((0..labels.len()).all(|pixel| labels[pixel] == 0 || inside.contains(&pixel)));
        let filled = pixels(boxes[0]).filter(|&pixel| labels[pixel] == 1).count() as f64;
        assert!(
            filled >= 1.0
                && (boxes.len() > 1
                    || (filled - share * boxes[0].area() as f64).abs() <= 0.125 * boxes[0].area() as f64 + 1.0)
        );
    }
}

#[test]
fn the_fullness_rival_is_exact_for_one_box_and_close_for_several() {
    let (rng, shape, mut totals) = (&mut random(4), Shape { width: 4, height: 3 }, [0.0; 4]);
    for case in 0..120 {
        let (mut field, boxes) = (random_field(shape, [0.0, 1.5][case % 2], rng), random_boxes(shape, 3, rng));
        let fullness = Fullness::new(shape, boxes.clone(), 0.6);
        let positive = fullness.zero_loss(&Cpu, &field).unwrap();
        field.truth = Truth::new(&Cpu, &positive).unwrap();
        let (found, exact) =
            (fullness.most_violating(&Cpu, &field).unwrap(), best(&field, |labels| fullness.loss(labels)));
        assert!(
            found.hinge <= exact + 1e-4 && (boxes.len() > 1 || found.hinge > exact - 1e-4),
            "{} for {exact}",
            found.hinge
        );
        let shortfall = best(&field, |labels| if fullness.loss(labels) == 0.0 { 0.0 } else { f64::MIN });
        totals = [totals[0] + found.hinge, totals[1] + exact, totals[2] + shortfall, totals[3] + 1.5 * 12.0];
    }
    assert!(totals[0] > 0.98 * totals[1] && totals[2] < 0.01 * totals[3], "{totals:?}");
}

#[test]
fn the_zero_one_rival_is_exact_when_the_truth_is_not_the_best_or_nothing_is_smoothed() {
    let (rng, shape) = (&mut random(5), Shape { width: 3, height: 2 });
    for case in 0..200 {
        let mut field = random_field(shape, (case % 2) as f32, rng);
        let mut truth = Cpu.cut(&mut field.grid(&Cpu).unwrap(), &field.scores).unwrap().labels;
        truth[case % 6] ^= u8::from(case % 4 != 0);
        field.truth = Truth::new(&Cpu, &truth).unwrap();
        let exact = best(&field, |labels| if labels == truth { 0.0 } else { 0.5 });
        assert!((ZeroOne { margin: 0.5 }.most_violating(&Cpu, &field).unwrap().hinge - exact).abs() < 1e-4);
    }
}
