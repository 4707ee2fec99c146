//! The constraints of the cutting-plane method, and their quadratic programme.

use std::ops::Range;

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT};

use super::Plane;
use super::problem::dot;
use crate::{Error, Result};

/// A constraint is dropped after it has had less than `IDLE_SHARE` of the dual's weight this many times in a row.
const MAX_IDLE: usize = 20;
const IDLE_SHARE: f64 = 1e-5;

/// A variable of the dual: a plane, or the bound on a weight.
struct Column {
    plane: Plane,
    /// The products of its slope with those of the columns up to it.
    products: Vec<f64>,
    idle: usize,
}

pub struct WorkingSet {
    /// The bounds come first.
    columns: Vec<Column>,
    non_negative: Range<usize>,
    cost: f64,
}

impl WorkingSet {
    pub fn new(dimensions: usize, non_negative: Range<usize>, cost: f64) -> Self {
        let mut set = Self { columns: Vec::new(), non_negative: non_negative.clone(), cost };
        for weight in non_negative {
            let mut bound = Plane::zero(dimensions);
            bound.slope[weight] = -1.0;
            set.push(bound);
        }
        set
    }

    fn push(&mut self, plane: Plane) {
        let slopes = self.columns.iter().map(|column| &column.plane.slope).chain([&plane.slope]);
        self.columns.push(Column { products: slopes.map(|slope| dot(slope, &plane.slope)).collect(), plane, idle: 0 });
    }

    /// Each column's share of `C` at the dual's optimum. Those of the planes add up to at most 1.
    fn shares(&self) -> Result<Vec<f64>> {
        let (count, bounds) = (self.columns.len(), self.non_negative.len());
        let starts = (0..=count).map(|column| column * (column + 1) / 2).collect();
        let products = self.columns.iter().flat_map(|column| &column.products).map(|product| self.cost * product);
        let places = (0..count).flat_map(|column| 0..=column).collect();
        let quadratic = CscMatrix::new(count, count, starts, places, products.collect());
        let linear: Vec<f64> = self.columns.iter().map(|column| -column.plane.loss).collect();
        let mut rows = vec![vec![0.0; count]; count + 1];
        (0..count).for_each(|column| rows[column][column] = -1.0);
        rows[count][bounds..].fill(1.0);
        let limits = [vec![0.0; count], vec![1.0]].concat();
        let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
        let failed = |cause: String| Error::Invalid(format!("the quadratic programme cannot be solved: {cause}"));
        let (constraints, cones) = (CscMatrix::from(&rows), [NonnegativeConeT(count + 1)]);
        let mut solver = DefaultSolver::new(&quadratic, &linear, &constraints, &limits, &cones, settings)
            .map_err(|cause| failed(cause.to_string()))?;
        solver.solve();
        let mut shares: Vec<f64> = solver.solution.x[bounds..].iter().map(|share| share.max(0.0)).collect();
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total.max(1.0));
        if solver.solution.x.iter().all(|share| share.is_finite()) {
            Ok(shares)
        } else {
            Err(failed(solver.solution.status.to_string()))
        }
    }

    /// Adds a constraint. Returns the best weights under all of them, and a bound that holds however inexact they are.
    pub fn solve_with(&mut self, plane: Plane) -> Result<(Vec<f64>, f64)> {
        let (mut weights, mut loss) = (vec![0.0; plane.slope.len()], 0.0);
        self.push(plane);
        let shares = self.shares()?;
        for (column, share) in self.columns[self.non_negative.len()..].iter_mut().zip(shares) {
            for (weight, slope) in weights.iter_mut().zip(&column.plane.slope) {
                *weight -= self.cost * share * slope;
            }
            loss += self.cost * share * column.plane.loss;
            column.idle = if share < IDLE_SHARE { column.idle + 1 } else { 0 };
        }
        weights[self.non_negative.clone()].iter_mut().for_each(|weight| *weight = weight.max(0.0));
        while let Some(index) = self.columns.iter().position(|column| column.idle > MAX_IDLE) {
            self.columns.remove(index);
            self.columns[index..].iter_mut().for_each(|column| _ = column.products.remove(index));
        }
        let bound = loss - dot(&weights, &weights) / 2.0;
        Ok((weights, bound))
    }
}
