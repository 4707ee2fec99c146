//! The PASCAL factor against exhaustive search and against float64.

use holseg::experiment::float64::message_error;
use holseg::experiment::inputs::Input;
use holseg::infer::pascal_labels;
use holseg::{Backend, Cpu, Gpu, pascal_messages};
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

        let (outgoing, labels) =
            (pascal_messages(backend, &incoming, &truth).unwrap(), pascal_labels(backend, &incoming, &truth).unwrap());
        assert!(message_error(&incoming, &truth, &outgoing) < 1e-5, "seed {seed}");
        for (pixel, &message) in outgoing.iter().enumerate() {
            let expected = best(pixel, 1) - finite[pixel] - best(pixel, 0);
            assert!(
                (f64::from(message) - expected).abs() < 1e-6,
                "seed {seed}, pixel {pixel}: {message} for {expected}; {incoming:?} {truth:?}"
            );
        }
        assert!(
            value(&labels) > best(0, 0).max(best(0, 1)) - 1e-6,
            "seed {seed}: {:?} is not the best labelling",
            labels
        );
    }
}

#[test]
fn cpu_messages_equal_exhaustive_search() {
    equals_exhaustive_search(&Cpu, 5000);
}

#[test]
fn gpu_messages_equal_exhaustive_search() {
    equals_exhaustive_search(gpu(), 400);
}

#[track_caller]
fn assert_precise(
    backend: &impl Backend,
    (incoming, truth): &(Vec<f32>, Vec<u8>),
    case: impl std::fmt::Debug,
) -> Vec<f32> {
    let outgoing = pascal_messages(backend, incoming, truth).unwrap();
    let error = message_error(incoming, truth, &outgoing);
    assert!(error < 0.001, "{case:?} on the {} is off by {error}/P", backend.describe());
    outgoing
}

#[test]
fn the_float64_reference_notices_one_wrong_message() {
    let case = Input::Dense.generate(1000, 0);
    let p = case.1.iter().filter(|&&label| label == 1).count() as f32;
    for pixel in 0..20 {
        let mut outgoing = assert_precise(&Cpu, &case, pixel);
        outgoing[pixel] += 0.002 / p;
        assert!(message_error(&case.0, &case.1, &outgoing) > 0.001);
    }
}

/// Mixtures of spikes, narrow and wide bands and clamped costs, which leave windows of every shape.
fn lumpy_case(rng: &mut Random, most: usize) -> (Vec<f32>, Vec<u8>) {
    let (share, pixels) = (*[0.0, 0.002, 0.05, 0.3, 0.9, 1.0].choose(rng).unwrap(), rng.random_range(1..most));
    let truth: Vec<u8> =
        (0..pixels).map(|_| if rng.random_ratio(1, 20) { 255 } else { rng.random_bool(share).into() }).collect();
    let unit = 1.0 / truth.iter().filter(|&&label| label == 1).count().max(1) as f32;
    let mut band = || {
        let start = [rng.random_range(-0.1..1.1), rng.random::<f32>().powi(4), rng.random_range(0..9) as f32 / 8.0];
        (*start.choose(rng).unwrap(), *[0.0, 1e-4, 0.01, 0.5].choose(rng).unwrap())
    };
    let bands = [(); 2].map(|()| [(); 3].map(|()| band()));
    let draw = |&label: &u8| {
        let (start, width) = bands[usize::from(label == 1)].choose(rng).unwrap();
        (start + width * rng.random::<f32>()) * if label == 1 { unit } else { -unit }
    };
    (truth.iter().map(draw).collect(), truth)
}

fn pruning_changes_nothing(backend: &impl Backend, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let case = lumpy_case(&mut random(seed), [60, 2000, 30_000][seed as usize % 3]);
        let (outgoing, labels) =
            (assert_precise(backend, &case, seed), pascal_labels(backend, &case.0, &case.1).unwrap());
        // In a best labelling, each pixel takes a label that its belief allows.
        let slack = 1e-5 / case.1.iter().filter(|&&label| label == 1).count().max(1) as f32;
        let allows = |pixel: usize| (case.0[pixel] + outgoing[pixel]) * (2.0 * f32::from(labels[pixel]) - 1.0) > -slack;
        assert!((0..labels.len()).all(|pixel| case.1[pixel] == 255 || allows(pixel)), "seed {seed}");
    }
}

#[test]
fn pruning_changes_no_message_on_the_cpu() {
    pruning_changes_nothing(&Cpu, 0..3000);
}

#[test]
fn pruning_changes_no_message_on_the_gpu() {
    pruning_changes_nothing(gpu(), 0..120);
    pruning_changes_nothing(&Gpu::new().unwrap(), 120..180);
}

#[test]
fn a_million_messages_are_within_a_thousandth_of_float64() {
    for input in [Input::Dense, Input::Gaussian, Input::TwoMode, Input::TwoModeEqual] {
        let case = input.generate(1_000_000, 1);
        assert_precise(gpu(), &case, input);
        let (outgoing, p) =
            (assert_precise(&Cpu, &case, input), case.1.iter().filter(|&&label| label == 1).count() as f32);
        if matches!(input, Input::TwoMode | Input::TwoModeEqual) {
            // In either mode alone, foreground messages are near −1 or near −0.4.
            let is_between = |(message, label): (&f32, &u8)| *label == 1 && (-0.7..-0.48).contains(&(message * p));
            assert!(outgoing.iter().zip(&case.1).any(is_between), "the modes of {input:?} do not compete");
        }
    }
}

#[test]
fn inputs_beyond_one_buffer_are_chunked_unless_the_window_itself_has_no_room() {
    let small = Gpu::open_with_small_buffers(&Gpu::first_adapter().unwrap(), 2 << 20).unwrap();
    for input in [Input::Dense, Input::TwoMode] {
        assert_precise(&small, &input.generate(1_300_001, 2), input);
    }
    // This window outgrows the room that a call starts with.
    assert_precise(&small, &Input::TwoModeEqual.generate(600_000, 2), "wide");
    let (incoming, truth) = Input::TwoModeEqual.generate(1_000_000, 2);
    assert!(pascal_messages(&small, &incoming, &truth).unwrap_err().to_string().contains("`backend=cpu`"));
}

#[test]
fn bad_input_is_refused_and_empty_input_is_not() {
    let message = |incoming: &[f32], truth: &[u8]| pascal_messages(&Cpu, incoming, truth).unwrap_err().to_string();
    assert!(message(&[0.0, f32::NAN], &[0, 1]).contains("message 1 is NaN"));
    assert!(message(&[0.0], &[0, 1]).contains("2 true labels"));
    assert!(message(&[0.0], &[7]).contains("label 7"));
    assert!(pascal_messages(gpu(), &[], &[]).unwrap().is_empty());
}
