//! The convexity, cardinality and order factors against exhaustive search.

use holseg::experiment::float64::lbc_error;
use holseg::factor::{convexity, lbc, order};
use holseg::infer::cardinality_messages;
use holseg::{Backend, Cpu};
use ndarray::Array2;
use rand::RngExt;

use crate::support::{Random, gpu, labellings, random};

const INF: f32 = f32::INFINITY;

/// Messages with ties, zeros and now and then an infinity.
fn draw(len: usize, rng: &mut Random) -> Vec<f32> {
    let one = |_| match rng.random_range(0..12) {
        0 => [INF, -INF][rng.random_range(0..2)],
        1..4 => rng.random_range(-2..=2) as f32,
        _ => rng.random_range(-2.0..2.0),
    };
    (0..len).map(one).collect()
}

/// The messages of a potential by definition, unless no labelling has a finite value.
fn exhaustive(incoming: &[f32], potential: impl Fn(&[u8]) -> f64) -> Option<Vec<f64>> {
    let value = |labels: &[u8], left_out: usize| {
        let terms = (0..labels.len()).filter(|&index| index != left_out);
        potential(labels)
            + terms.map(|index| f64::from(incoming[index] * [-1.0, 1.0][labels[index] as usize]).min(0.0)).sum::<f64>()
    };
    let best = |index: usize, label: u8| {
        let allowed = labellings(incoming.len()).filter(|labels| labels[index] == label);
        allowed.map(|labels| value(&labels, index)).fold(f64::NEG_INFINITY, f64::max)
    };
    let is_possible = labellings(incoming.len()).any(|labels| value(&labels, usize::MAX).is_finite());
    is_possible.then(|| (0..incoming.len()).map(|index| best(index, 1) - best(index, 0)).collect())
}

#[track_caller]
fn assert_agree(found: holseg::Result<Vec<f32>>, expected: Option<Vec<f64>>, case: impl std::fmt::Debug) {
    assert_eq!(found.is_ok(), expected.is_some(), "{case:?}");
    for (found, expected) in found.unwrap_or_default().into_iter().map(f64::from).zip(expected.unwrap_or_default()) {
        assert!(found == expected || (found - expected).abs() < 1e-5, "{found} for {expected}: {case:?}");
    }
}

fn is_monotone(labels: &[u8]) -> bool {
    labels.is_sorted_by(|a, b| a >= b)
}

#[test]
fn lbc_messages_equal_exhaustive_search() {
    let rng = &mut random(0);
    for case in 0..1600 {
        let (incoming, alpha) = (draw(1 + case % 8, rng), [0.0, 0.3, 1.0, 7.0][case / 8 % 4]);
        let expected = exhaustive(&incoming, |labels| if is_monotone(labels) { 0.0 } else { alpha.into() });
        assert_agree(lbc::messages(&incoming, incoming.len(), alpha), expected, (&incoming, alpha));
    }
}

#[test]
fn convexity_messages_equal_exhaustive_search_and_impossible_paths_are_refused() {
    let rng = &mut random(1);
    for case in 0..1600 {
        let incoming = draw(1 + case % 8, rng);
        let expected = exhaustive(&incoming, |labels| if is_monotone(labels) { 0.0 } else { f64::NEG_INFINITY });
        assert_agree(convexity::messages(&incoming, incoming.len()), expected, &incoming);
    }
    let mut rows = [1.0, -1.0].repeat(50_000);
    rows[90_000..90_002].copy_from_slice(&[-INF, INF]);
    assert!(convexity::messages(&rows, 2).unwrap_err().to_string().starts_with("path 45000 "));
}

#[test]
fn long_paths_and_many_paths_lose_nothing() {
    let rng = &mut random(2);
    for (paths, length) in [(9000, 7), (3, 4096), (3, 4097), (2, 20_000)] {
        // Nearly monotone, so that the cheapest violation is far from most variables.
        let lean = |index: usize| if index % length < length / 2 { 1.0 } else { -1.0 };
        let incoming: Vec<f32> = (0..paths * length).map(|index| lean(index) * rng.random_range(0.01..900.0)).collect();
        assert!(lbc_error(&incoming, length, 500.0, &lbc::messages(&incoming, length, 500.0).unwrap()) < 1e-6);
    }
    // The middle variable stands between two sums of a million that differ by a hundredth.
    let incoming = [vec![-0.1; 10_000_000], vec![0.0, 0.01], vec![0.1; 10_000_000]].concat();
    assert!((convexity::messages(&incoming, incoming.len()).unwrap()[10_000_000] - 0.01).abs() < 1e-4);
}

fn cardinality_is_exhaustive(backend: &impl Backend, cases: usize) {
    let rng = &mut random(3);
    for case in 0..cases {
        let incoming = draw(1 + case % 7, rng);
        let value = |_| match rng.random_range(0..8) {
            0..3 if case % 3 == 0 => f64::NEG_INFINITY,
            0 => rng.random_range(-60.0..60.0),
            _ => rng.random_range(-2.0..2.0),
        };
        let potential: Vec<f64> = (0..=incoming.len()).map(value).collect();
        let expected =
            exhaustive(&incoming, |labels| potential[labels.iter().map(|&label| usize::from(label)).sum::<usize>()]);
        assert_agree(cardinality_messages(backend, &incoming, &potential), expected, (&incoming, &potential));
    }
    // A huge penalty is as good as −∞, and takes nothing from the other messages.
    assert_eq!(
        cardinality_messages(backend, &[3.0, 2.0, 1.0], &[-1e30, 0.0, -1e30, -1e30]).unwrap(),
        [-2.0, -3.0, -3.0]
    );
    assert_eq!(cardinality_messages(backend, &[0.0; 3], &[0.0, 1.0, 4.0, 2.0]).unwrap(), [0.0; 3]);
    assert!(cardinality_messages(backend, &[], &[0.0]).unwrap().is_empty());
}

#[test]
fn cardinality_messages_equal_exhaustive_search_on_both_backends() {
    cardinality_is_exhaustive(&Cpu, 4000);
    cardinality_is_exhaustive(gpu(), 210);
}

#[test]
fn huge_messages_take_nothing_from_the_other_cardinality_messages() {
    let rng = &mut random(6);
    for case in 0..300 {
        let mut huge: Vec<f32> = (0..3 + case % 9).map(|_| rng.random_range(-2.0..2.0)).collect();
        let potential: Vec<f64> = (0..=huge.len()).map(|_| rng.random_range(-2.0..2.0)).collect();
        let mut infinite = huge.clone();
        for (huge, infinite) in huge.iter_mut().zip(&mut infinite).take(1 + case % 3) {
            *huge = huge.signum() * [1e12, 1e20, 1e30, f32::MAX][rng.random_range(0..4)];
            *infinite *= f32::INFINITY;
        }
        let found = if case < 10 {
            cardinality_messages(gpu(), &huge, &potential)
        } else {
            cardinality_messages(&Cpu, &huge, &potential)
        };
        for (found, exact) in found.unwrap().into_iter().zip(cardinality_messages(&Cpu, &infinite, &potential).unwrap())
        {
            assert!((found - exact).abs() < 1e-5, "{found} for {exact}: {huge:?}");
        }
    }
    // Where the potential overrules a huge message, the answers are huge too.
    let one = [f64::NEG_INFINITY, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];
    assert_eq!(cardinality_messages(&Cpu, &[1e30, 2.0, 1.0], &one).unwrap(), [-2.0, -1e30, -1e30]);
}

#[test]
fn cardinality_messages_stay_exact_when_distant_counts_compete() {
    // None and all are within a quarter of each other, and every count between is far worse.
    let (len, rng) = (1_000_000, &mut random(4));
    let incoming: Vec<f32> = (0..len).map(|_| rng.random_range(0.0..1.0)).collect();
    let total: f64 = incoming.iter().copied().map(f64::from).sum();
    let potential: Vec<f64> = (0..=len)
        .map(|count| count as f64)
        .map(|count| (0.25 - total) * count / len as f64 - count * (1.0 - count / len as f64))
        .collect();
    for found in [cardinality_messages(&Cpu, &incoming, &potential), cardinality_messages(gpu(), &incoming, &potential)]
    {
        for (found, own) in found.unwrap().into_iter().zip(&incoming) {
            assert!((found - (0.25 - own)).abs() < 1e-5, "{found} to {own}");
        }
    }
}

#[test]
fn the_order_loss_is_maximised_exactly() {
    let rng = &mut random(5);
    for case in 0..150 {
        let (height, width, spread) = (1 + case % 4, 1 + case / 4 % 4, [0.1, 0.5, 3.0][case % 3]);
        let mut score = || if rng.random() { 0.0 } else { rng.random_range(-spread..spread) };
        let scores = [(); 3].map(|()| Array2::from_shape_simple_fn((height, width), &mut score));
        let truth = [(); 3].map(|()| [rng.random_range(0..height), rng.random_range(0..width)]);
        let value = |places: order::Places| {
            (0..3).map(|mark| scores[mark][places[mark]]).sum::<f64>() + order::loss(places, truth)
        };
        let cells = height * width;
        let all = (0..cells.pow(3))
            .map(|code| [0, 1, 2].map(|mark| code / cells.pow(mark) % cells).map(|cell| [cell / width, cell % width]));
        let right = all.clone().filter(|&places| order::loss(places, truth) == 0.0).map(value).fold(f64::MIN, f64::max);
        let found = order::zero_loss(scores.each_ref().map(|scores| scores.view()), truth);
        assert!(order::loss(found, truth) == 0.0 && (value(found) - right).abs() < 1e-12);
        let found = order::most_violating(scores.each_ref().map(|scores| scores.view()), truth);
        assert!((value(found) - all.map(value).fold(f64::MIN, f64::max)).abs() < 1e-12);
    }
    assert_eq!(order::loss([[0, 0], [0, 1], [2, 2]], [[0, 0], [1, 1], [2, 2]]), 1.0 / 6.0);
}
