//! The two solvers of the grid, against exhaustive search and each other.

use holseg::backend::{Arrays, NO_EDGE, Pairwise, Shape};
use holseg::data::Confusion;
use holseg::{Backend, Cpu};
use rand::RngExt;

use crate::support::{Random, gpu, labellings, random, random_contrasts, scene_model, scenes};

pub struct Problem {
    pub shape: Shape,
    pub contrasts: Vec<f32>,
    pub pairwise: Pairwise,
}

impl Problem {
    pub fn random(shape: Shape, rng: &mut Random) -> Self {
        let strength = [0.0, 0.05, 0.3, 1.0, 4.0][rng.random_range(0..5)];
        let pairwise = Pairwise::new([(); 4].map(|()| strength * rng.random::<f32>())).unwrap();
        Self { shape, contrasts: random_contrasts(shape, rng), pairwise }
    }

    /// `f(y)`, straight from the definition.
    pub fn value(&self, scores: &[f32], labels: &[u8]) -> f64 {
        let mut value = 0.0;
        for (pixel, &label) in labels.iter().enumerate() {
            value += f64::from(label) * f64::from(scores[pixel]);
            for (axis, step) in [1, self.shape.width].into_iter().enumerate() {
                if labels.get(pixel + step).is_some_and(|&other| other != label) {
                    value -= f64::from(self.pairwise.edge_weight(self.contrasts[2 * pixel + axis]));
                }
            }
        }
        value
    }

    /// Cuts for each set of scores in turn, so that all but the first start from an old flow. Gives values and gaps.
    fn solve<B: Backend>(&self, backend: &B, scores: &[Vec<f32>]) -> Vec<(f64, f64)> {
        let mut grid = backend.grid(self.shape, &backend.upload(&self.contrasts).unwrap(), self.pairwise).unwrap();
        let solve = |scores: &Vec<f32>| {
            let cut = backend.cut(&mut grid, &backend.upload(scores).unwrap()).unwrap();
            (self.value(scores, &backend.download_labels(&cut.labels).unwrap()), cut.gap)
        };
        scores.iter().map(solve).collect()
    }
}

fn random_scores(shape: Shape, rng: &mut Random) -> Vec<Vec<f32>> {
    let mut draw = |style: usize| match style {
        0 => rng.random_range(-2..3) as f32,
        1 => rng.random_range(-1.0..1.0) * if rng.random_ratio(1, 8) { 1e3 } else { 1.0 },
        _ => rng.random_range(-3.0..3.0),
    };
    (0..3).map(|style| (0..shape.pixels()).map(|_| draw(style)).collect()).collect()
}

fn comes_within_its_gap_of_exhaustive_search(backend: &impl Backend, cases: u64) {
    for seed in 0..cases {
        let rng = &mut random(seed);
        let width = rng.random_range(1..=6);
        let shape = Shape { width, height: rng.random_range(1..=12 / width) };
        let (problem, scores) = (Problem::random(shape, rng), random_scores(shape, rng));
        for (scores, (value, gap)) in scores.iter().zip(problem.solve(backend, &scores)) {
            let best = labellings(shape.pixels()).map(|labels| problem.value(scores, &labels)).fold(f64::MIN, f64::max);
            assert!(value + gap > best - 1e-5 && gap < 0.01, "seed {seed}: {value} with gap {gap} for {best}");
        }
    }
}

#[test]
fn the_minimum_cut_equals_exhaustive_search() {
    comes_within_its_gap_of_exhaustive_search(&Cpu, 1500);
}

#[test]
fn the_gpu_cut_comes_within_its_gap_of_exhaustive_search() {
    comes_within_its_gap_of_exhaustive_search(gpu(), 80);
}

#[test]
fn on_larger_grids_the_minimum_cut_lies_between_the_gpu_cut_and_its_bound() {
    for seed in 0..12 {
        let rng = &mut random(seed);
        let shape = Shape { width: rng.random_range(20..60), height: rng.random_range(20..60) };
        let (problem, scores) = (Problem::random(shape, rng), random_scores(shape, rng));
        for ((exact, _), (value, gap)) in problem.solve(&Cpu, &scores).into_iter().zip(problem.solve(gpu(), &scores)) {
            assert!(
                value < exact + 1e-3 && exact < value + gap + 1e-3 && gap < 0.5,
                "seed {seed}: {value} with gap {gap} for {exact}"
            );
        }
    }
}

/// Whether a random grid gets the same labels and gap alone as in the corner of an empty canvas.
fn ignores_empty_tiles(seed: u64) -> bool {
    const SIDE: usize = 96;
    let (gpu, rng, shape) = (gpu(), &mut random(seed), Shape { width: SIDE, height: SIDE });
    let (contrasts, pairwise) =
        (random_contrasts(shape, rng), Pairwise::new([rng.random_range(0.05..0.5); 4]).unwrap());
    let scores: Vec<f32> = (0..shape.pixels()).map(|_| rng.random_range(-1.0..1.0)).collect();
    let cut_in = |side: usize| {
        let padded = |values: &[f32], padding: f32| {
            let per_pixel = values.len() / shape.pixels();
            let mut all = vec![padding; per_pixel * side * side];
            for (row, own) in all.chunks_mut(per_pixel * side).zip(values.chunks(per_pixel * SIDE)) {
                row[..own.len()].copy_from_slice(own);
            }
            gpu.upload(&all).unwrap()
        };
        let mut grid = gpu.grid(Shape { width: side, height: side }, &padded(&contrasts, NO_EDGE), pairwise).unwrap();
        let cut = gpu.cut(&mut grid, &padded(&scores, 0.0)).unwrap();
        let labels = gpu.download_labels(&cut.labels).unwrap();
        (labels.chunks(side).take(SIDE).flat_map(|row| &row[..SIDE]).copied().collect::<Vec<_>>(), cut.gap)
    };
    cut_in(SIDE) == cut_in(2 * SIDE)
}

#[test]
fn empty_tiles_beside_a_grid_do_not_change_its_gpu_cut() {
    assert_eq!((0..12).filter(|&seed| !ignores_empty_tiles(seed)).collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn gpu_prediction_matches_the_exact_cut() {
    let model = scene_model();
    assert!(model.pairwise().strength() > 0.5);
    let compare = |example: &holseg::data::Example| {
        let (found, exact) = (
            holseg::predict(gpu(), model, example.image()).unwrap(),
            holseg::predict(&Cpu, model, example.image()).unwrap(),
        );
        assert_eq!(exact.energy_gap, 0.0);
        Confusion::between(&found.mask, &exact.mask).unwrap()
    };
    // Large enough to be scored in several chunks on the GPU, and in several tiles on the CPU.
    let agreement: Confusion = scenes(201, 100..103).iter().map(compare).sum();
    assert!(agreement.true_positives > 500 && agreement.iou() >= 0.995, "{agreement:?}");
}
