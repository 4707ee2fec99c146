//! Gradients against central finite differences.

use holseg::backend::{Features, Pick};
use holseg::experiment::scenes::scene;
use holseg::infer::{Hamming, Margin, Pascal};
use holseg::learn::subgradient;
use holseg::model::{FeatureKind, Net, Pairwise, UnaryKind};
use holseg::{Backend, Cpu, Model};
use rand::RngExt;

use crate::support::{gpu, random, whole};

const STEP: f32 = 2e-3;

#[track_caller]
fn assert_slope(expected: f64, scale: f64, value_at: impl Fn(f32) -> f64) {
    let measured = (value_at(STEP) - value_at(-STEP)) / f64::from(2.0 * STEP);
    assert!(
        (measured - expected).abs() < 0.02 * scale,
        "finite differences give {measured} but the gradient {expected}"
    );
}

/// Moves the weights, and then the biases, of each layer in a random direction.
fn assert_gradient(net: &Net, gradient: &[f32], value: impl Fn(&Net) -> f64) {
    let rng = &mut random(0);
    for range in net.layers().iter().flat_map(|layer| [layer.weights(), layer.biases()]) {
        let reach = (range.len() as f32).sqrt().recip();
        let direction: Vec<f32> = range.clone().map(|_| if rng.random() { reach } else { -reach }).collect();
        let terms = || gradient[range.clone()].iter().zip(&direction).map(|(slope, step)| f64::from(slope * step));
        let typical = terms().map(|term| term * term).sum::<f64>().sqrt();
        assert!(typical > 0.0);
        assert_slope(terms().sum(), typical, |step| {
            let mut moved = net.clone();
            moved.parameters_mut()[range.clone()]
                .iter_mut()
                .zip(&direction)
                .for_each(|(parameter, by)| *parameter += step * by);
            value(&moved)
        });
    }
}

fn gradients_match<B: Backend>(backend: &B) {
    let example = scene(40, 5);
    let truth = example.mask().labels();
    for unary in [UnaryKind::Mlp, UnaryKind::Linear] {
        let model = Model::untrained(example.image(), FeatureKind::Filters, unary, 1);
        let (net, features) = (model.scorer(), Features::new(backend, model.bank(), example.image()).unwrap());

        let (windows, shape) = whole(&features, &example);
        let mut table = backend.zeros(truth.len() * net.inputs()).unwrap();
        backend
            .gather(
                windows[0],
                &(0..truth.len() as u32).map(|pixel| Pick { pixel, row: pixel }).collect::<Vec<_>>(),
                &mut table,
            )
            .unwrap();
        let gradient = backend
            .logistic_gradient(&net, &table, &backend.upload_labels(truth).unwrap(), 0..truth.len(), 0.4)
            .unwrap();
        assert_gradient(&net, &gradient, |net| {
            let scores = backend.download(&backend.score_table(net, &table).unwrap(), truth.len()).unwrap();
            scores
                .iter()
                .zip(truth)
                .map(|(&score, &label)| {
                    f64::from(score + 0.4).exp().ln_1p() - f64::from(label) * f64::from(score + 0.4)
                })
                .sum()
        });

        // The hinge is a maximum, so it needs exact inference to be differenced, and scores that outweigh its margin.
        let (last, mut net) = (net.layers()[net.layers().len() - 1], net);
        net.parameters_mut()[last.weights()].iter_mut().for_each(|weight| *weight *= 20.0);

        let margins: [(&dyn Margin<B>, f32); 2] = [(&Hamming { margin: 1.0 }, 0.2), (&Pascal { margin: 4.0 }, 0.0)];
        for (margin, weight) in margins {
            let at = |net: &Net, weights| {
                subgradient(backend, (net, Pairwise::new(weights).unwrap()), margin, &windows, shape, truth).unwrap()
            };
            let slope = at(&net, [weight; 4]);
            assert_gradient(&net, &slope.net, |net| at(net, [weight; 4]).hinge);
            for term in (0..4).filter(|_| weight > 0.0) {
                let expected = f64::from(slope.pairwise[term]);
                assert_slope(expected, expected.abs(), |step| {
                    at(&net, std::array::from_fn(|index| weight + if index == term { step } else { 0.0 })).hinge
                });
            }
        }
    }
}

#[test]
fn cpu_gradients_match_finite_differences() {
    gradients_match(&Cpu);
}

#[test]
fn gpu_gradients_match_finite_differences() {
    gradients_match(gpu());
}
