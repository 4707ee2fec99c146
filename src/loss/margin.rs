//! What the structured hinge needs of a loss.

use crate::Result;
use crate::backend::{Backend, Tally, Truth};
use crate::infer::Field;

/// A rival labelling and its term of the structured hinge.
pub struct Violation<B: Backend> {
    /// The labelling.
    pub labels: B::Labels,
    /// How it differs from the truth.
    pub tally: Tally,
    /// `f(x, y) + Δ(y) − f(x, y*)`.
    pub hinge: f64,
}

/// Scores that hold a loss's messages, so that their best labelling is a good rival.
pub struct Augmented<B: Backend> {
    /// The unary scores plus the messages.
    pub scores: B::Floats,
    /// The loss of a labelling with so many false negatives and false positives.
    pub loss: Box<dyn Fn([f64; 2]) -> f64 + Send>,
}

/// A loss `Δ`, as the margin by which the truth should outscore each other labelling.
pub trait Margin<B: Backend> {
    /// Loss-augmented inference: searches for the labelling that maximises `f + Δ`.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>>;

    /// The scores under which one cut stands in for that search in a step of training, which then reads nothing back
    /// from the backend. Only a loss that depends on nothing but the two counts of errors can have them.
    fn augment(&self, _backend: &B, _scores: &B::Floats, _truth: &Truth<B>) -> Result<Option<Augmented<B>>> {
        Ok(None)
    }
}
