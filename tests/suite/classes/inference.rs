//! The Potts model against exhaustive search, and prediction with several classes.

use std::path::Path;

use holseg::backend::{Effort, Pairwise, Shape};
use holseg::data::{Classes, Image, Mask};
use holseg::infer::{Cutter, Labelling, Potts, predict_in_tiles};
use holseg::model::{FeatureKind, UnaryKind};
use holseg::{Backend, Cpu, Model};
use ndarray::array;
use rand::RngExt;

use super::shapes;
use crate::support::{gpu, random, random_contrasts};

struct Problem {
    shape: Shape,
    scores: Vec<f32>,
    contrasts: Vec<f32>,
    pairwise: Pairwise,
}

impl Problem {
    fn random(shape: Shape, planes: usize, seed: u64) -> Self {
        let (rng, strength) = (&mut random(seed), [0.1, 0.3, 0.6, 1.5][seed as usize % 4]);
        let scores = (0..planes * shape.pixels()).map(|_| rng.random_range(-1.0..1.0)).collect();
        let pairwise = Pairwise::new([0.2, 0.3, 0.3, 0.2].map(|weight| weight * strength)).unwrap();
        Self { shape, scores, contrasts: random_contrasts(shape, rng), pairwise }
    }

    fn solve(&self, backend: &impl Backend, side: Option<usize>) -> Labelling {
        let Self { shape, scores, contrasts, pairwise } = self;
        let potts =
            Potts { shape: *shape, scores, weights: &pairwise.weigh(contrasts.clone()), heaviest: pairwise.strength() };
        potts.solve(&Cutter { backend, effort: Effort::Close, side }, std::slice::from_ref(&(0..shape.height))).unwrap()
    }

    /// The score of a labelling, straight from the definition.
    fn value(&self, labels: &[u8]) -> f64 {
        let of_pixel = |pixel: usize| {
            let is_cut = |step: usize| labels.get(pixel + step).is_some_and(|&other| other != labels[pixel]);
            let edge = |axis: usize| {
                f32::from(is_cut([1, self.shape.width][axis]))
                    * self.pairwise.edge_weight(self.contrasts[2 * pixel + axis])
            };
            f64::from(self.scores[usize::from(labels[pixel]) * labels.len() + pixel] - edge(0) - edge(1))
        };
        (0..labels.len()).map(of_pixel).sum()
    }

    fn best_value(&self) -> f64 {
        let (pixels, planes) = (self.shape.pixels() as u32, self.scores.len() / self.shape.pixels());
        let labels =
            |number: usize| (0..pixels).map(|pixel| (number / planes.pow(pixel) % planes) as u8).collect::<Vec<_>>();
        (0..planes.pow(pixels)).map(|number| self.value(&labels(number))).fold(f64::MIN, f64::max)
    }
}

fn two_classes_equal_the_binary_cut(backend: &impl Backend, seeds: u64) {
    for seed in 0..seeds {
        let problem = Problem::random(Shape { width: 1 + seed as usize % 9, height: 7 }, 2, seed);
        let (first, second) = problem.scores.split_at(problem.shape.pixels());
        let margins: Vec<f32> = second.iter().zip(first).map(|(second, first)| second - first).collect();
        let cut =
            Cpu.cut(&mut Cpu.grid(problem.shape, &problem.contrasts, problem.pairwise).unwrap(), &margins).unwrap();
        let found = problem.solve(backend, None);
        assert!(found.labels == cut.labels && found.gaps[0] < 1e-3, "seed {seed}");
    }
}

#[test]
fn two_classes_equal_the_binary_cut_on_both_backends() {
    two_classes_equal_the_binary_cut(&Cpu, 200);
    two_classes_equal_the_binary_cut(gpu(), 8);
}

/// Returns how many labellings were the best, and how many of those were known to be.
fn bracket_exhaustive_search(backend: &impl Backend, seeds: u64) -> [u64; 2] {
    let mut counts = [0; 2];
    for seed in 0..seeds {
        let (width, height, planes) = [(3, 3, 3), (4, 2, 4), (2, 4, 3), (1, 7, 4), (3, 2, 4)][seed as usize % 5];
        let problem = Problem::random(Shape { width, height }, planes, seed);
        let Labelling { labels, gaps } = problem.solve(backend, None);
        let (found, best) = (problem.value(&labels), problem.best_value());
        assert!(
            found <= best + 1e-5 && best <= found + gaps[0] + 1e-4,
            "seed {seed}: {found} + {} and {best}",
            gaps[0]
        );
        counts[0] += u64::from(found > best - 1e-5);
        counts[1] += u64::from(gaps[0] < 1e-4);
    }
    counts
}

#[test]
fn for_three_and_four_classes_the_labelling_and_its_bound_bracket_exhaustive_search() {
    let [best, proven] = bracket_exhaustive_search(&Cpu, 200);
    assert!(best >= 180 && proven >= 40, "{best} are the best, and {proven} are known to be");
    bracket_exhaustive_search(gpu(), 10);
}

#[test]
fn tiles_give_the_labels_and_the_gap_of_the_whole() {
    for seed in 0..24 {
        let problem = Problem::random(Shape { width: 61, height: 47 }, 3 + seed as usize % 3, seed);
        let [whole, tiled] = [None, Some(16)].map(|side| problem.solve(&Cpu, side));
        assert!(whole.labels == tiled.labels && whole.gaps == tiled.gaps, "seed {seed}");
    }
}

#[test]
fn a_model_predicts_the_same_in_tiles_and_on_both_backends() {
    let (image, classes) =
        (shapes(0..1)[0].image().clone(), Classes::new((0..19).map(|class| class.to_string())).unwrap());
    for unary in [UnaryKind::Mlp, UnaryKind::Linear] {
        let model = Model::untrained_for(classes.clone(), &image, FeatureKind::Filters, unary, 0);
        let [whole, tiled] = [None, Some(8)].map(|side| predict_in_tiles(&Cpu, &model, &image, side, &|_| {}).unwrap());
        assert!(whole.mask == tiled.mask && whole.class_scores.dim() == (19, 40, 40));
        assert!((&whole.class_scores - &tiled.class_scores).iter().all(|error| error.abs() < 1e-4));
        let on_gpu = holseg::predict(gpu(), &model, &image).unwrap();
        assert!((&whole.class_scores - &on_gpu.class_scores).iter().all(|error| error.abs() < 5e-3));
        assert!(on_gpu.mask.labels().iter().zip(whole.mask.labels()).filter(|(a, b)| a != b).count() <= 16);
    }
}

#[test]
fn a_small_object_takes_the_class_around_it() {
    let mask = Mask::of_classes(array![[2, 2, 2, 0, 0], [2, 1, 2, 3, 0], [2, 2, 2, 0, 0]]).unwrap();
    assert_eq!(mask.measure(1..4), [[1, 1], [8, 1], [1, 1]]);
    assert_eq!(mask.without_specks_of(&[0, 2, 0, 0]).labels()[5..10], [2, 2, 2, 3, 0]);
    assert_eq!(mask.without_specks_of(&[0, 9, 9, 9]).count(0), 15);
    assert_eq!(mask.without_specks_of(&[99; 4]), mask);
}

#[test]
fn a_version_4_model_gives_the_scores_and_the_mask_that_it_gave_when_saved() {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v4"));
    let model = Model::load(&folder.join("model.safetensors")).unwrap();
    let names: Vec<_> = model.classes().named().iter().map(|class| (&*class.name, class.value)).collect();
    assert_eq!(names, [("background", 0), ("square", 3), ("disk", 7)]);
    let found = holseg::predict(&Cpu, &model, &Image::open(&folder.join("image.png")).unwrap()).unwrap();
    let expected = holseg::io::npy::read_floats(&folder.join("scores.npy")).unwrap();
    assert!((found.class_scores.into_dyn() - expected).iter().all(|error| error.abs() < 5e-3));
    let mask = image::open(folder.join("mask.png")).unwrap().into_rgb8();
    let colours = found.mask.labels().iter().map(|&label| model.classes().named()[usize::from(label)].colour);
    assert!(colours.eq(mask.pixels().map(|pixel| pixel.0)));
    assert!(model.to_bytes() == std::fs::read(folder.join("model.safetensors")).unwrap());
}
