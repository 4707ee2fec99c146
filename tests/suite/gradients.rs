//! Gradients against central finite differences.

use std::sync::Arc;

use holseg::backend::{AdamState, Canvas, Pairwise, Params, Pick, Rows};
use holseg::data::Classes;
use holseg::experiment::scenes::scene;
use holseg::loss::{
    ClassTerm, Hamming, LogLoss, Margin, Objective, Pascal, SoftmaxLoss, add_class_gradients, add_hinge_gradient,
    subgradient,
};
use holseg::model::{FeatureKind, UnaryKind};
use holseg::unary::{Mlp, Net, Unary};
use holseg::{Backend, Cpu, Model};
use rand::RngExt;

use crate::support::{features, gpu, random};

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
        let (mut net, mut features) = (model.net().clone(), [features(&model, &example)]);
        backend.keep(&mut features).unwrap();
        let canvas = &Canvas::stack([(&features[0], example.image().frame())]);
        let mlp = |net: &Net| model.unary_with(backend, &AdamState::plain(net.parameters())).unwrap();
        let gradient = |mut mlp: Mlp<B>| mlp.params().download_gradient(backend).unwrap();

        let mut table = backend.zeros(truth.len() * model.bank().dimensions()).unwrap();
        let picks: Vec<_> = (0..truth.len() as u32).map(|pixel| Pick { pixel, row: pixel }).collect();
        backend.gather(canvas, &picks, &mut table).unwrap();
        let (rows, labels) = (&Rows { table: &table, range: 0..truth.len() }, &backend.upload_labels(truth).unwrap());
        let log_loss = |net: &Net| {
            let mut mlp = mlp(net);
            let (scores, hidden) = mlp.forward_rows(backend, rows).unwrap();
            let loss = LogLoss { labels, rows: 0..truth.len(), offset: 0.4 }.evaluate(backend, scores).unwrap();
            mlp.backward_rows(backend, rows, hidden, &loss.slopes).unwrap();
            (loss.value.wait().unwrap(), mlp)
        };
        assert_gradient(&net, &gradient(log_loss(&net).1), |net| log_loss(net).0);

        // The hinge is a maximum, so it needs exact inference to be differenced, and scores that outweigh its margin.
        let last = net.layers()[net.layers().len() - 1];
        net.parameters_mut()[last.weights()].iter_mut().for_each(|weight| *weight *= 20.0);

        let margins: [(&dyn Margin<B>, f32); 2] = [(&Hamming { margin: 1.0 }, 0.2), (&Pascal { margin: 4.0 }, 0.0)];
        for (margin, weight) in margins {
            let searched = |net: &Net, weights| {
                let mut mlp = mlp(net);
                let found =
                    subgradient(backend, (&mut mlp, Pairwise::new(weights).unwrap()), margin, canvas, truth).unwrap();
                (found.hinge, mlp, found.pairwise.to_vec())
            };
            let in_one_cut = |net: &Net, weights: [f32; 4]| {
                let (mut mlp, mut pairwise) = (mlp(net), Params::new(backend, &AdamState::plain(&weights)).unwrap());
                let hinge = add_hinge_gradient(backend, (&mut mlp, &mut pairwise), margin, canvas, truth).unwrap();
                (hinge.wait().unwrap(), mlp, pairwise.download_gradient(backend).unwrap())
            };
            for at in [&searched as &dyn Fn(&Net, [f32; 4]) -> _, &in_one_cut] {
                let (_, mlp, pairwise) = at(&net, [weight; 4]);
                assert_gradient(&net, &gradient(mlp), |net| at(net, [weight; 4]).0);
                for term in (0..4).filter(|_| weight > 0.0) {
                    let expected = f64::from(pairwise[term]);
                    assert_slope(expected, expected.abs(), |step| {
                        at(&net, std::array::from_fn(|index| weight + if index == term { step } else { 0.0 })).0
                    });
                }
            }
        }
    }
}

fn class_gradients_match<B: Backend>(backend: &B) {
    let (example, classes) = (scene(32, 5), Classes::new(["a", "b", "c", "d", "e"]).unwrap());
    // The last class is absent, and so has no hinge.
    let truth: Vec<u8> = (0..32 * 32).map(|pixel| (pixel % 32 / 11 + pixel / 32 / 20) as u8).collect();
    let model = Model::untrained_for(classes, example.image(), FeatureKind::Filters, UnaryKind::Mlp, 1);
    let (mut net, mut features) = (model.net().clone(), [features(&model, &example)]);
    backend.keep(&mut features).unwrap();
    let canvas = &Canvas::stack([(&features[0], example.image().frame())]);
    let mlp = |net: &Net| model.unary_with(backend, &AdamState::plain(net.parameters())).unwrap();
    let gradient = |mut mlp: Mlp<B>| mlp.params().download_gradient(backend).unwrap();

    let (labels, offsets) =
        (&backend.upload_labels(&truth).unwrap(), &backend.upload(&[0.4, 0.0, -1.0, 0.2, 0.1]).unwrap());
    let log_loss = |net: &Net| {
        let mut mlp = mlp(net);
        let scores = mlp.forward(backend, canvas).unwrap().0;
        let loss = SoftmaxLoss { labels, rows: 0..truth.len(), planes: 5, offsets }.evaluate(backend, scores).unwrap();
        mlp.backward(backend, canvas, (), &loss.slopes).unwrap();
        (loss.value.wait().unwrap(), mlp)
    };
    assert_gradient(&net, &gradient(log_loss(&net).1), |net| log_loss(net).0);

    let last = net.layers()[net.layers().len() - 1];
    net.parameters_mut()[last.weights()].iter_mut().for_each(|weight| *weight *= 20.0);
    let margins: [(Arc<dyn Margin<B> + Send + Sync>, f32); 2] =
        [(Arc::new(Hamming { margin: 1.0 }), 0.2), (Arc::new(Pascal { margin: 4.0 }), 0.0)];
    for (margin, weight) in margins {
        let term = |class: u8| {
            let truth = truth.iter().map(|&label| u8::from(label == class)).collect();
            ClassTerm { class, truth, margin: margin.clone(), weight: 0.5 + f32::from(class) }
        };
        let terms: Vec<_> = (0..4).map(term).collect();
        let at = |net: &Net, weights: [f32; 4]| {
            let (mut mlp, mut pairwise) = (mlp(net), Params::new(backend, &AdamState::plain(&weights)).unwrap());
            let hinge = add_class_gradients(backend, (&mut mlp, &mut pairwise), &terms, canvas).unwrap();
            (hinge.wait().unwrap(), mlp, pairwise.download_gradient(backend).unwrap())
        };
        let (_, mlp, pairwise) = at(&net, [weight; 4]);
        assert_gradient(&net, &gradient(mlp), |net| at(net, [weight; 4]).0);
        if weight > 0.0 {
            let expected = f64::from(pairwise[1]);
            assert_slope(expected, expected.abs(), |step| at(&net, [weight, weight + step, weight, weight]).0);
        }
    }
}

#[test]
fn the_gradients_of_several_classes_match_finite_differences_on_both_backends() {
    class_gradients_match(&Cpu);
    class_gradients_match(gpu());
}

#[test]
fn cpu_gradients_match_finite_differences() {
    gradients_match(&Cpu);
}

#[test]
fn gpu_gradients_match_finite_differences() {
    gradients_match(gpu());
}
