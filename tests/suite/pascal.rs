//! The PASCAL factor against exhaustive search and against float64.

use holseg::experiment::inputs::Input;
use holseg::{Backend, Cpu, pascal_messages};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::support::{Random, gpu, iou_loss, labellings, random};

/// Cases with ties, infinities, extreme sizes, void, no foreground and no background.
fn small_case(rng: &mut Random) -> (Vec<f32>, Vec<u8>) {
    let labels =
        *[&[0, 1][..], &[0, 0, 1, 1, 255], &[0], &[0, 255], &[1], &[1, 255], &[0, 0, 0, 1]].choose(rng).unwrap();
    let truth: Vec<u8> = (0..rng.random_range(1..10)).map(|_| *labels.choose(rng).unwrap()).collect();
    let unit = 1.0 / truth.iter().filter(|&&label| label == 1).count().max(1) as f32;
    let style = rng.random_range(0..4);
    let draw = |&label: &u8| {
        let toward_truth = if label == 1 { unit } else { -unit };
        match style {
            0 => toward_truth * rng.random_range(-1..6) as f32 / 4.0,
            1 if rng.random_ratio(1, 3) => {
                *[f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 0.0, -0.0, 1e-42, -1e-20].choose(rng).unwrap()
            }
            2 => rng.random_range(-1.5..1.5),
            _ => toward_truth * rng.random_range(0.0..0.9),
        }
    };
    (truth.iter().map(draw).collect(), truth)
}

fn equals_exhaustive_search(backend: &impl Backend, cases: u64) {
    for seed in 0..cases {
        let (incoming, truth) = small_case(&mut random(seed));
        // An infinite input is the limit of large finite ones.
        let finite: Vec<f64> = incoming
            .iter()
            .zip(&truth)
            .map(|(&d, &label)| if label == 255 { 0.0 } else { f64::from(d).clamp(-1e4, 1e4) })
            .collect();
        let value = |labels: &[u8]| {
            iou_loss(labels, &truth) + labels.iter().zip(&finite).map(|(&label, d)| f64::from(label) * d).sum::<f64>()
        };
        let all: Vec<_> = labellings(truth.len()).map(|labels| (value(&labels), labels)).collect();
        let best = |pixel: usize, label: u8| {
            all.iter().filter(|(_, labels)| labels[pixel] == label).map(|found| found.0).fold(f64::MIN, f64::max)
        };

        let answer = pascal_messages(backend, &incoming, &truth).unwrap();
        for (pixel, &message) in answer.outgoing.iter().enumerate() {
            let expected = best(pixel, 1) - finite[pixel] - best(pixel, 0);
            assert!(
                (f64::from(message) - expected).abs() < 1e-6,
                "seed {seed}, pixel {pixel}: {message} for {expected}; {incoming:?} {truth:?}"
            );
        }
        assert!(
            value(&answer.labels) > best(0, 0).max(best(0, 1)) - 1e-6,
            "seed {seed}: {:?} is not the best labelling",
            answer.labels
        );
    }
}

#[test]
fn cpu_messages_equal_exhaustive_search() {
    equals_exhaustive_search(&Cpu, 5000);
}

#[test]
fn gpu_messages_equal_exhaustive_search() {
    equals_exhaustive_search(gpu(), 600);
}

/// The messages in float64, by the formulas of `docs/mathematics.md`.
fn float64_messages(incoming: &[f32], truth: &[u8]) -> Vec<f64> {
    let p = truth.iter().filter(|&&label| label == 1).count() as f64;
    let [(a, foreground), (b, background)] = [(1, -1.0), (0, 1.0)].map(|(label, sign)| {
        let pixels = (0..truth.len()).filter(|&pixel| truth[pixel] == label);
        let mut gains: Vec<_> =
            pixels.map(|pixel| ((sign * f64::from(incoming[pixel])).clamp(-1.0 / p, 0.0), pixel)).collect();
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        gains.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()
    });
    let running = |values: Vec<f64>, first: f64, combine: fn(f64, f64) -> f64| {
        let mut totals = vec![first];
        values.into_iter().for_each(|value| totals.push(combine(totals[totals.len() - 1], value)));
        totals
    };
    let [s0, s1] = [&a, &b].map(|gains| running(gains.clone(), 0.0, |sum, gain| sum + gain));
    let objective = |n: usize, k: usize| (n as f64 - p) / (p + k as f64) + s0[n] + s1[k];
    let needs: Vec<f64> =
        b.iter().zip(0..).map(|(gain, k)| -gain * (p + f64::from(k)) * (p + f64::from(k + 1))).collect();
    let h: Vec<f64> = (0..=a.len()).map(|n| objective(n, needs.partition_point(|&need| need < p - n as f64))).collect();
    let g: Vec<f64> =
        (0..=b.len()).map(|k| objective(a.partition_point(|gain| -gain < 1.0 / (p + k as f64)), k)).collect();

    let mut messages = vec![0.0; truth.len()];
    for (gains, best, pixels, sign) in [(a, h, foreground, -1.0), (b, g, background, 1.0)] {
        let m = gains.len();
        let maxima = |values: Vec<f64>| running(values, f64::NEG_INFINITY, f64::max);
        let (before, after) = (maxima(best.clone()), maxima(best.iter().rev().copied().collect()));
        let replacing = maxima((1..=m).map(|k| best[k] - gains[k - 1]).collect());
        let replaced = maxima((1..m).rev().map(|k| best[k] + gains[k]).collect());
        for r in 1..=m {
            let flip = (after[m + 1 - r] - gains[r - 1]).max(replacing[r]);
            messages[pixels[r - 1]] = sign * (flip - before[r].max(replaced[m - r] - gains[r - 1]));
        }
    }
    messages
}

const MILLION: usize = 1_000_000;

fn assert_precise((incoming, truth): (Vec<f32>, Vec<u8>)) -> Vec<f64> {
    let p = truth.iter().filter(|&&label| label == 1).count() as f64;
    let expected = float64_messages(&incoming, &truth);
    for (name, answer) in
        [("cpu", pascal_messages(&Cpu, &incoming, &truth)), ("gpu", pascal_messages(gpu(), &incoming, &truth))]
    {
        let errors = answer
            .unwrap()
            .outgoing
            .into_iter()
            .zip(&expected)
            .map(|(found, expected)| p * (f64::from(found) - expected).abs());
        let worst = errors.max_by(f64::total_cmp).unwrap();
        println!("{name}: off by {worst:.1e}/P");
        assert!(worst < 0.001, "{name} is off by {worst}/P");
    }
    expected.into_iter().map(|message| message * p).collect()
}

#[test]
fn a_million_dense_messages_are_within_a_thousandth_of_float64() {
    assert_precise(Input::Dense.generate(MILLION, 1));
}

#[test]
fn a_million_gaussian_messages_are_within_a_thousandth_of_float64() {
    assert_precise(Input::Gaussian.generate(MILLION, 2));
}

/// Bisects to where the optimum jumps, so that both modes decide messages.
fn assert_precise_between_two_modes(width: f64) {
    let (mut low, mut high) = (0.45, 0.6);
    for _ in 0..22 {
        let start = f64::midpoint(low, high);
        let (incoming, truth) = Input::TwoMode { start, width }.generate(MILLION, 3);
        let misses_all = !pascal_messages(&Cpu, &incoming, &truth).unwrap().labels.contains(&1);
        *(if misses_all { &mut low } else { &mut high }) = start;
    }
    let (incoming, truth) = Input::TwoMode { start: high, width }.generate(MILLION, 3);
    let messages = assert_precise((incoming, truth.clone()));
    // In either mode alone, foreground messages are near −1 or near −0.4.
    assert!(
        messages.iter().zip(truth).any(|(message, label)| label == 1 && (-0.7..-0.48).contains(message)),
        "the modes do not compete"
    );
}

#[test]
fn a_million_two_mode_messages_are_within_a_thousandth_of_float64() {
    assert_precise_between_two_modes(0.05);
}

#[test]
fn so_are_they_when_all_foreground_inputs_are_equal() {
    assert_precise_between_two_modes(0.0);
}

#[test]
fn bad_input_is_refused_and_empty_input_is_not() {
    let message = |incoming: &[f32], truth: &[u8]| pascal_messages(&Cpu, incoming, truth).unwrap_err().to_string();
    assert!(message(&[0.0, f32::NAN], &[0, 1]).contains("message 1 is NaN"));
    assert!(message(&[0.0], &[0, 1]).contains("2 true labels"));
    assert!(message(&[0.0], &[7]).contains("label 7"));
    assert!(pascal_messages(gpu(), &[], &[]).unwrap().outgoing.is_empty());
}
