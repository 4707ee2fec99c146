//! Loss-augmented inference against exhaustive search and the reference sweep.

use holseg::backend::{Pairwise, Shape, Truth};
use holseg::data::Example;
use holseg::infer::Field;
use holseg::loss::{Hamming, Margin, Pascal};
use holseg::{Backend, Cpu};
use rand::RngExt;

use crate::cut::Problem;
use crate::support::{field, gpu, iou_loss, labellings, random, scene_model, scenes};
use holseg::experiment::swept_hinge;

/// Checks that a margin reports the hinge of its own labelling, and that no labelling has a larger one.
fn is_exact<B: Backend>(backend: &B, margin: &dyn Margin<B>, smooths: bool, loss: impl Fn(&[u8], &[u8]) -> f64) {
    for seed in 0..60 {
        let (rng, shape) = (&mut random(seed), Shape { width: 3, height: 3 });
        let mut problem = Problem::random(shape, rng);
        if !smooths {
            problem.pairwise = Pairwise::default();
        }
        let truth: Vec<u8> = (0..9).map(|_| rng.random_ratio(seed as u32 % 4, 3).into()).collect();
        let scores: Vec<f32> =
            truth.iter().map(|&label| rng.random_range(-2.5..1.0) + 2.0 * f32::from(label)).collect();
        let field = Field {
            shape,
            scores: backend.upload(&scores).unwrap(),
            contrasts: backend.upload(&problem.contrasts).unwrap(),
            pairwise: problem.pairwise,
            truth: Truth::new(backend, &truth).unwrap(),
        };
        let hinge =
            |labels: &[u8]| problem.value(&scores, labels) + loss(labels, &truth) - problem.value(&scores, &truth);
        let found = margin.most_violating(backend, &field).unwrap();
        assert!((found.hinge - hinge(&backend.download_labels(&found.labels).unwrap())).abs() < 1e-4, "seed {seed}");
        assert!(labellings(9).all(|labels| hinge(&labels) < found.hinge + 1e-3), "seed {seed}");
    }
}

#[test]
fn hamming_inference_is_exact() {
    let loss = |labels: &[u8], truth: &[u8]| 0.7 * labels.iter().zip(truth).filter(|(a, b)| a != b).count() as f64;
    is_exact(&Cpu, &Hamming { margin: 0.7 }, true, loss);
    is_exact(gpu(), &Hamming { margin: 0.7 }, true, loss);
}

#[test]
fn pascal_inference_without_pairwise_terms_is_exact() {
    let loss = |labels: &[u8], truth: &[u8]| 2.0 * f64::from(truth.iter().sum::<u8>().max(1)) * iou_loss(labels, truth);
    is_exact(&Cpu, &Pascal { margin: 2.0 }, false, loss);
    is_exact(gpu(), &Pascal { margin: 2.0 }, false, loss);
}

#[test]
fn pascal_inference_gains_99_percent_of_the_reference_sweep() {
    let mut examples = scenes(64, 100..104);
    examples.push(Example::negative("negative", examples[0].image().clone()));
    for example in &examples {
        for pascal in [2.0, 4.0, 16.0].map(|margin| Pascal { margin }) {
            let on_cpu = field(&Cpu, scene_model(), example);
            let reference = swept_hinge(&on_cpu, pascal, 40).unwrap();
            let found = [
                pascal.most_violating(&Cpu, &on_cpu).unwrap().hinge,
                pascal.most_violating(gpu(), &field(gpu(), scene_model(), example)).unwrap().hinge,
            ];
            assert!(
                reference > 0.0 && found.iter().all(|&hinge| hinge >= 0.99 * reference),
                "{}, {pascal:?}: {found:?} for {reference}",
                example.name()
            );
        }
    }
}
