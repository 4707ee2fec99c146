//! What a learner needs to know of a linear model and its loss.

use std::ops::Range;

use crate::parallel::try_map;
use crate::{Result, ensure};

/// One rival's term of an example's hinge, `loss + slope · w`, as a function of the weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Plane {
    /// `Δ(y, y*)`.
    pub loss: f64,
    /// `φ(x, y) − φ(x, y*)`.
    pub slope: Vec<f64>,
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}

impl Plane {
    /// Its value at some weights.
    pub fn at(&self, weights: &[f64]) -> f64 {
        self.loss + dot(&self.slope, weights)
    }

    /// The plane of the truth itself.
    pub(crate) fn zero(dimensions: usize) -> Self {
        Self { loss: 0.0, slope: vec![0.0; dimensions] }
    }

    pub(crate) fn mean<'a>(planes: impl ExactSizeIterator<Item = &'a Self>, dimensions: usize) -> Self {
        let (share, mut mean) = (1.0 / planes.len() as f64, Self::zero(dimensions));
        for plane in planes {
            mean.loss += share * plane.loss;
            mean.slope.iter_mut().zip(&plane.slope).for_each(|(sum, part)| *sum += share * part);
        }
        mean
    }
}

/// A model that scores a labelling by `w · φ(x, y)`, with a loss and some examples.
///
/// Implement it to train a model or a loss of your own, as `examples/custom_loss.rs` does. Both learners minimise
/// `½|w|² + C · mean hinge`.
pub trait Problem: Sync {
    /// The number of weights.
    fn dimensions(&self) -> usize;
    /// The weights that may not be negative.
    fn non_negative(&self) -> Range<usize> {
        0..0
    }
    /// The number of examples.
    fn examples(&self) -> usize;
    /// Loss-augmented inference: the plane of the labelling that maximises `w · φ + Δ` for one example.
    fn most_violating(&self, example: usize, weights: &[f64]) -> Result<Plane>;
}

/// The objective, and how hard to try.
#[derive(Clone, Debug)]
pub struct Solver {
    /// `C`, the cost of a unit of mean hinge.
    pub cost: f64,
    /// The most passes over the examples.
    pub passes: usize,
    /// The cutting-plane method stops when the duality gap is this share of the objective.
    pub tolerance: f64,
    /// How far a subgradient step moves a weight at first.
    pub rate: f64,
    /// The weights to begin with, if not zeros.
    pub start: Option<Vec<f64>>,
}

impl Default for Solver {
    fn default() -> Self {
        Self { cost: 100.0, passes: 1000, tolerance: 0.001, rate: 0.1, start: None }
    }
}

/// The best weights that a learner has found.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The weights.
    pub weights: Vec<f64>,
    /// Their `½|w|² + C · mean hinge`.
    pub objective: f64,
    /// No weights have an objective more than this below it. Only the cutting-plane method knows.
    pub gap: Option<f64>,
    /// The passes over the examples so far.
    pub passes: usize,
}

impl Solver {
    /// Checks the settings, and gives the first weights.
    pub(crate) fn first_weights(&self, problem: &impl Problem) -> Result<Vec<f64>> {
        ensure!(
            self.cost > 0.0 && self.cost.is_finite(),
            "the cost C must be above 0 and finite, but is {}",
            self.cost
        );
        ensure!(self.passes > 0 && problem.examples() > 0, "there must be at least one pass and one example");
        let dimensions = problem.dimensions();
        let mut weights = self.start.clone().unwrap_or_else(|| vec![0.0; dimensions]);
        ensure!(
            weights.len() == dimensions,
            "there are {} weights to start from but {dimensions} dimensions",
            weights.len()
        );
        let bounded = weights.get_mut(problem.non_negative());
        ensure!(bounded.is_some(), "the weights {:?} are not among the {dimensions}", problem.non_negative());
        bounded.into_iter().flatten().for_each(|weight| *weight = weight.max(0.0));
        Ok(weights)
    }

    /// The objective of some weights, given the mean plane at them.
    pub(crate) fn objective(&self, weights: &[f64], plane: &Plane) -> f64 {
        dot(weights, weights) / 2.0 + self.cost * plane.at(weights)
    }
}

/// One pass: every example's most violated plane.
pub(crate) fn planes_at(problem: &impl Problem, weights: &[f64]) -> Result<Vec<Plane>> {
    try_map(0..problem.examples(), |example| {
        let plane = problem.most_violating(example, weights)?;
        let (found, wanted) = (plane.slope.len(), weights.len());
        ensure!(found == wanted, "example {example} gave a slope of {found} dimensions, not {wanted}");
        ensure!(plane.at(weights).is_finite(), "example {example} gave a loss or slope that is not finite");
        Ok(plane)
    })
}
