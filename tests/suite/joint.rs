//! The labelling of all unlabelled images together, against exhaustive search.

use holseg::backend::{Link, Shape};
use holseg::infer::{Count, Distance, Joint};
use holseg::{Backend, Cpu};
use rand::RngExt;

use crate::support::{Random, gpu, iou_loss, labellings, random, random_contrasts};

/// Unlabelled images and one labelled one, with each pair linked at this rate.
fn random_joint(shape: Shape, images: usize, smoothing: f32, link_rate: f64, rng: &mut Random) -> Joint {
    let pairs: Vec<_> = (0..images).flat_map(|first| (first + 1..=images).map(move |second| [first, second])).collect();
    let mut link = |images| rng.random_bool(link_rate).then(|| Link { images, weight: rng.random_range(0.0..1.5) });
    Joint {
        shape,
        links: pairs.into_iter().filter_map(&mut link).collect(),
        scores: (0..images * shape.pixels()).map(|_| rng.random_range(-2.0..2.0)).collect(),
        weights: (0..images)
            .flat_map(|_| random_contrasts(shape, rng))
            .map(|contrast| smoothing * contrast.max(0.0))
            .collect(),
        labelled: (0..shape.pixels()).map(|_| [0.0, 1.0, 0.0, 1.0, f32::NAN][rng.random_range(0..5)]).collect(),
        distance: Distance::Hamming,
        count: None,
    }
}

fn tiny(case: usize, smoothing: f32, link_rate: f64, rng: &mut Random) -> Joint {
    let (width, height, images) = [(2, 2, 3), (3, 1, 3), (1, 1, 9), (1, 2, 5), (3, 3, 1)][case % 5];
    random_joint(Shape { width, height }, images, smoothing, link_rate, rng)
}

fn with_count(joint: Joint, rng: &mut Random) -> Joint {
    let expected = rng.random_range(0.0..joint.scores.len() as f64);
    Joint { count: Some(Count { expected, weight: [0.05, 1.0, 30.0][rng.random_range(0..3)] }), ..joint }
}

/// The objective, straight from the definition.
fn value(joint: &Joint, labels: &[u8]) -> f64 {
    let (cells, mut total) = (joint.shape.pixels(), 0.0);
    for (pixel, &label) in labels.iter().enumerate() {
        total += f64::from(joint.scores[pixel] * f32::from(label));
        for (axis, next) in [pixel + 1, pixel + joint.shape.width].into_iter().enumerate() {
            total -= f64::from(joint.weights[2 * pixel + axis] * f32::from(labels.get(next) != Some(&label)));
        }
    }
    let known = joint.labelled.iter().map(|&label| if label.is_nan() { 255 } else { label as u8 });
    let all: Vec<u8> = labels.iter().copied().chain(known).collect();
    for link in &joint.links {
        let [a, b] = link.images.map(|image| &all[image * cells..][..cells]);
        let differing = a.iter().zip(b).filter(|(a, b)| **b != 255 && a != b).count() as f64;
        total -= f64::from(link.weight) * if joint.distance == Distance::Hamming { differing } else { iou_loss(a, b) };
    }
    let on = labels.iter().map(|&label| f64::from(label)).sum::<f64>();
    total
        - joint
            .count
            .map_or(0.0, |count| count.weight * ((on - count.expected).abs() - count.expected / 5.0).max(0.0).powi(2))
}

fn optimum(joint: &Joint) -> f64 {
    labellings(joint.scores.len()).map(|labels| value(joint, &labels)).fold(f64::MIN, f64::max)
}

/// The value that is found and its bound, after checking that they bracket the optimum.
fn bracket(backend: &impl Backend, joint: &Joint) -> [f64; 3] {
    let (found, best) = (joint.solve(backend).unwrap(), optimum(joint));
    let bound = found.bound.unwrap_or(f64::INFINITY);
    assert!((found.value - value(joint, &found.labels)).abs() < 1e-4, "{joint:?}");
    assert!(found.value <= best + 1e-4 && best <= bound + 1e-4, "{} ≤ {best} ≤ {bound}: {joint:?}", found.value);
    [found.value, best, bound]
}

#[test]
fn the_joint_cut_equals_exhaustive_search_on_both_backends() {
    let rng = &mut random(0);
    for case in 0..150 {
        let joint = tiny(case, [0.0, 0.7][case % 2], 0.6, rng);
        let [found, _, bound] = if case % 11 == 0 { bracket(gpu(), &joint) } else { bracket(&Cpu, &joint) };
        assert!(bound - found < 2e-3, "{joint:?}");
    }
}

#[test]
fn both_backends_agree_on_a_large_joint_cut() {
    let joint = random_joint(Shape { width: 13, height: 9 }, 40, 0.4, 0.15, &mut random(1));
    let (exact, found) = (joint.solve(&Cpu).unwrap(), joint.solve(gpu()).unwrap());
    assert!(found.value <= exact.value + 1e-3 && exact.value <= found.bound.unwrap() + 1e-3);
    assert!(found.bound.unwrap() - found.value < 1e-3 * joint.scale());
}

#[test]
fn sorting_solves_the_count_of_a_unary_model_exactly() {
    let rng = &mut random(2);
    for case in 0..150 {
        let mut joint = with_count(tiny(case, 0.0, 0.7, rng), rng);
        let images = joint.images();
        joint.links.retain(|link| link.images[1] == images);
        let [found, best, bound] = bracket(&Cpu, &joint);
        assert!(best - found < 1e-4 && bound == found);
        // Under the bias that it reports, each pixel would choose its label by itself.
        let solved = joint.solve(&Cpu).unwrap();
        let scores = joint.scores.iter().map(|score| score + solved.bias).collect();
        let alone = Joint { scores, count: None, ..joint.clone() };
        assert!((optimum(&alone) - value(&alone, &solved.labels)).abs() < 1e-4);
    }
}

#[test]
fn dual_decomposition_brackets_the_optimum() {
    let (rng, mut exact) = (&mut random(3), 0);
    for case in 0..200 {
        let joint = with_count(tiny(case, 0.4, 0.4, rng), rng);
        let [found, best, _] = if case % 41 == 0 { bracket(gpu(), &joint) } else { bracket(&Cpu, &joint) };
        exact += usize::from(best - found < 1e-3);
    }
    assert!(exact >= 160, "{exact} of 200");
    // With many pixels the cut moves in small steps, and the gap closes.
    let large = random_joint(Shape { width: 16, height: 16 }, 40, 0.2, 0.03, rng);
    let large = Joint { count: Some(Count { expected: 2000.0, weight: 1.0 }), ..large };
    let solved = large.solve(&Cpu).unwrap();
    assert!(solved.bound.unwrap() - solved.value < 1e-3 * large.scale());
    assert!(solved.labels.iter().filter(|&&label| label == 1).count().abs_diff(2400) < 40);
}

#[test]
fn the_pascal_distance_comes_close_to_exhaustive_search() {
    let (rng, mut totals) = (&mut random(4), [0.0; 2]);
    for case in 0..100 {
        let joint = Joint { distance: Distance::Pascal, ..tiny(case, 0.3, 0.6, rng) };
        let [found, best, _] = if case == 0 { bracket(gpu(), &joint) } else { bracket(&Cpu, &joint) };
        let alone = value(&joint, &Joint { links: Vec::new(), ..joint.clone() }.solve(&Cpu).unwrap().labels);
        assert!(found >= alone - 1e-4);
        totals = [totals[0] + found - alone, totals[1] + best - alone];
    }
    assert!(totals[0] > 0.6 * totals[1], "{totals:?}");
}

#[test]
fn soft_labels_approach_the_hard_ones_as_the_temperature_falls() {
    let (rng, mut totals) = (&mut random(5), [0.0; 5]);
    for case in 0..60 {
        let joint = tiny(case, 0.5, 0.5, rng);
        let joint = if case % 2 == 0 { with_count(joint, rng) } else { joint };
        let hard = labellings(joint.scores.len()).max_by(|a, b| value(&joint, a).total_cmp(&value(&joint, b))).unwrap();
        for (total, temperature) in totals.iter_mut().zip([10.0, 1.0, 0.1, 1e-4, 0.0]) {
            *total += joint
                .soften(&hard, temperature)
                .0
                .iter()
                .zip(&hard)
                .map(|(soft, &hard)| (soft - f32::from(hard)).abs())
                .sum::<f32>();
        }
    }
    assert!(
        totals.is_sorted_by(|a, b| a >= b) && totals[0] > 150.0 && totals[3] < 1e-3 && totals[4] == 0.0,
        "{totals:?}"
    );
    // Without edges or links, mean field is exact.
    let lone = tiny(0, 0.0, 0.0, rng);
    let soft = lone.soften(&[0; 12], 2.0).0;
    assert!(
        soft.iter().zip(&lone.scores).all(|(soft, score)| (soft - 1.0 / (1.0 + (-score / 2.0).exp())).abs() < 1e-6)
    );
}

#[test]
fn a_joint_that_does_not_fit_together_is_refused() {
    let joint = tiny(0, 1.0, 1.0, &mut random(6));
    let link = |images, weight| vec![Link { images, weight }];
    for faulty in [
        Joint { scores: vec![0.0; 5], ..joint.clone() },
        Joint { weights: vec![1.0; 24], ..joint.clone() },
        Joint { links: link([0, 9], 1.0), ..joint.clone() },
        Joint { links: link([0, 1], -1.0), ..joint.clone() },
        Joint { links: link([0, 1], 1.0).repeat(21), ..joint.clone() },
    ] {
        assert!(faulty.solve(&Cpu).is_err());
    }
}
