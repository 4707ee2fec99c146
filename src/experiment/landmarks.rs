//! The synthetic experiment of Tarlow & Zemel (2012): three landmarks, learned under a pixel loss and an order loss.
//!
//! Each landmark has two detectors, which respond at its true place and at one wrong place. `f` is the stronger, but
//! errs anywhere. `g` errs nearby, which seldom changes the order.

use std::num::NonZeroUsize;

use ndarray::{Array2, ArrayView2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use crate::Result;
use crate::factor::order;
use crate::factor::order::Places;
use crate::learn::{Plane, Problem, Solver};

const SIDE: usize = 20;
/// The features of a place: `f` for each landmark, then `g`. Each landmark has a weight for each.
const FEATURES: usize = 6;
/// The strength of `g` beside `f`. The paper prints 5; this value is fitted to its pixel errors.
const NEAR_STRENGTH: f64 = 0.9;
/// The numbers of training, validation and test cases.
const CASES: [usize; 3] = [200, 200, 500];
const COSTS: [f64; 6] = [0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0];
const ORDER_ROUNDS: usize = 2;
/// For each level of noise, the paper's pixel and order errors after training on pixels, and on the order.
const PAPER: [(f64, [[f64; 2]; 2]); 3] = [
    (0.5, [[0.071, 0.032], [0.101, 0.014]]),
    (1.0, [[0.269, 0.097], [0.282, 0.052]]),
    (2.0, [[0.843, 0.449], [0.675, 0.158]]),
];

/// What a landmark model is trained on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// A third for each landmark in a wrong place.
    Pixel,
    /// A sixth for each pair and axis in the wrong order.
    Order,
}

impl Criterion {
    fn loss(self, places: Places, truth: Places) -> f64 {
        match self {
            Self::Pixel => places.iter().zip(truth).filter(|(place, truth)| *place != truth).count() as f64 / 3.0,
            Self::Order => order::loss(places, truth),
        }
    }
}

struct Case {
    truth: Places,
    /// The places and values of each feature's two responses. They add up where they coincide.
    responses: [[([usize; 2], f64); 2]; FEATURES],
}

impl Case {
    fn draw(alpha: f64, rng: &mut Xoshiro256PlusPlus) -> Self {
        let truth: Places = [(); 3].map(|()| [(); 2].map(|()| rng.random_range(0..SIDE)));
        let responses = std::array::from_fn(|feature| {
            let (reach, strength) = if feature < 3 { (SIDE, 1.0) } else { (2, NEAR_STRENGTH) };
            let wrong =
                truth[feature % 3].map(|at| rng.random_range(at.saturating_sub(reach)..SIDE.min(at + reach + 1)));
            [(truth[feature % 3], rng.random_range(0.0..strength / alpha)), (wrong, rng.random())]
        });
        Self { truth, responses }
    }

    fn scores(&self, weights: &[f64]) -> [Array2<f64>; 3] {
        [0, 1, 2].map(|mark| {
            let mut scores = Array2::zeros((SIDE, SIDE));
            for (responses, weight) in self.responses.iter().zip(&weights[mark * FEATURES..]) {
                responses.iter().for_each(|&(place, value)| scores[place] += weight * value);
            }
            scores
        })
    }

    fn features(&self, places: Places) -> impl Iterator<Item = f64> {
        let at = move |place: [usize; 2]| {
            self.responses.map(|both| both.iter().filter(|one| one.0 == place).map(|one| one.1).sum())
        };
        places.into_iter().flat_map(at)
    }
}

fn views(scores: &[Array2<f64>; 3]) -> [ArrayView2<'_, f64>; 3] {
    scores.each_ref().map(|scores| scores.view())
}

fn best_places(scores: &[Array2<f64>; 3]) -> Places {
    scores.each_ref().map(|scores| scores.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1)).expect("a grid").0.into())
}

/// The mean pixel and order errors of some weights.
fn errors(cases: &[Case], weights: &[f64]) -> [f64; 2] {
    let found: Vec<_> = cases.iter().map(|case| (best_places(&case.scores(weights)), case.truth)).collect();
    [Criterion::Pixel, Criterion::Order].map(|criterion| {
        found.iter().map(|&(places, truth)| criterion.loss(places, truth)).sum::<f64>() / cases.len() as f64
    })
}

struct Landmarks<'a> {
    cases: &'a [Case],
    criterion: Criterion,
    /// A labelling of zero loss for each case.
    positives: Vec<Places>,
}

impl Problem for Landmarks<'_> {
    fn dimensions(&self) -> usize {
        3 * FEATURES
    }

    fn examples(&self) -> usize {
        self.cases.len()
    }

    fn most_violating(&self, example: usize, weights: &[f64]) -> Result<Plane> {
        let case = &self.cases[example];
        let mut scores = case.scores(weights);
        let rival = match self.criterion {
            Criterion::Order => order::most_violating(views(&scores), case.truth),
            Criterion::Pixel => {
                scores.iter_mut().zip(case.truth).for_each(|(scores, truth)| scores[truth] -= 1.0 / 3.0);
                best_places(&scores)
            }
        };
        let slope =
            case.features(rival).zip(case.features(self.positives[example])).map(|(rival, truth)| rival - truth);
        Ok(Plane { loss: self.criterion.loss(rival, case.truth), slope: slope.collect() })
    }
}

/// The weights after each round. Many places are in the true order, so later rounds take the best of them as positives.
fn fit(cases: &[Case], criterion: Criterion, cost: f64) -> Result<Vec<Vec<f64>>> {
    let mut problem = Landmarks { cases, criterion, positives: cases.iter().map(|case| case.truth).collect() };
    // Under heavy noise the pixel hinge is least at zero, which predicts nothing. From elsewhere a direction remains.
    let (mut weights, mut rounds) = (vec![0.0; 3 * FEATURES], Vec::new());
    for case in cases {
        for (weight, value) in weights.iter_mut().zip(case.features(case.truth)) {
            *weight += value / cases.len() as f64;
        }
    }
    for _ in 0..if criterion == Criterion::Order { ORDER_ROUNDS } else { 1 } {
        weights = Solver { cost, start: Some(weights), ..Solver::default() }.cutting_plane(&problem, &|_| {})?.weights;
        problem.positives =
            cases.iter().map(|case| order::zero_loss(views(&case.scores(&weights)), case.truth)).collect();
        rounds.push(weights.clone());
    }
    Ok(rounds)
}

/// The test errors of one way to train, as fractions, in the mean of the draws.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The level of noise.
    pub alpha: f64,
    pub trained_on: Criterion,
    /// The share of landmarks in a wrong place.
    pub pixel_error: f64,
    /// The share of orders that are wrong.
    pub order_error: f64,
    /// The `C` that validation chose in each draw.
    pub costs: Vec<f64>,
    /// The same two errors in the paper.
    pub paper: [f64; 2],
    /// The least of each on the test cases that a search finds among the mixes of a landmark's own two detectors.
    pub least: [f64; 2],
}

/// The test errors and the chosen `C` of one model.
fn trained([train, validation, test]: &[Vec<Case>; 3], criterion: Criterion) -> Result<([f64; 2], f64)> {
    let mut best = (f64::INFINITY, 0.0, Vec::new());
    for cost in COSTS {
        for weights in fit(train, criterion, cost)? {
            let error = errors(validation, &weights)[criterion as usize];
            if error < best.0 {
                best = (error, cost, weights);
            }
        }
    }
    Ok((errors(test, &best.2), best.1))
}

/// The least pixel error and the least order error among the mixes of each landmark's own two detectors.
fn search(cases: &[Case]) -> [f64; 2] {
    let mix = |share: f64| -> Vec<f64> {
        let own = |mark: usize| {
            (0..FEATURES).map(move |feature| f64::from(feature % 3 == mark) * [1.0 - share, share][feature / 3])
        };
        (0..3).flat_map(own).collect()
    };
    let searched = (0..=50).map(|step| errors(cases, &mix(f64::from(step) / 50.0)));
    searched.fold([1.0; 2], |least, errors| [0, 1].map(|kind| least[kind].min(errors[kind])))
}

/// Trains on each loss at each level of noise, on `repeats` draws of the cases.
///
/// `progress` hears the share that is done.
pub fn run(seed: u64, repeats: NonZeroUsize, progress: &dyn Fn(f64)) -> Result<Vec<Row>> {
    let (mut rng, mut rows, repeats) = (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::new(), repeats.get());
    for (alpha, paper) in PAPER {
        let mut pair = [Criterion::Pixel, Criterion::Order].map(|trained_on| {
            let paper = paper[trained_on as usize];
            Row { alpha, trained_on, pixel_error: 0.0, order_error: 0.0, costs: Vec::new(), paper, least: [0.0; 2] }
        });
        for repeat in 0..repeats {
            let cases = CASES.map(|count| (0..count).map(|_| Case::draw(alpha, &mut rng)).collect::<Vec<_>>());
            let least = search(&cases[2]);
            for row in &mut pair {
                let ([pixel_error, order_error], cost) = trained(&cases, row.trained_on)?;
                row.pixel_error += pixel_error / repeats as f64;
                row.order_error += order_error / repeats as f64;
                row.least = [0, 1].map(|kind| row.least[kind] + least[kind] / repeats as f64);
                row.costs.push(cost);
            }
            progress((rows.len() / 2 * repeats + repeat + 1) as f64 / (PAPER.len() * repeats) as f64);
        }
        rows.extend(pair);
    }
    Ok(rows)
}
