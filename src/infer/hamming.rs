//! The Hamming loss, which folds into the unary scores.

use super::{Field, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, Tilt};

/// A fixed margin for each wrong pixel.
#[derive(Clone, Copy, Debug)]
pub struct Hamming {
    /// The margin for one pixel.
    pub margin: f64,
}

impl Default for Hamming {
    /// The margin that training uses.
    fn default() -> Self {
        Self { margin: 2.0 }
    }
}

impl<B: Backend> Margin<B> for Hamming {
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let scores = backend.tilt(&field.scores, &field.truth, Tilt::rewarding([self.margin; 2]))?;
        let labels = backend.cut(&mut field.grid(backend)?, &scores)?.labels;
        let tally = field.tally(backend, &labels)?;
        let hinge = tally.preference(field.pairwise) + self.margin * (tally.missed + tally.spurious) as f64;
        Ok(Violation { labels, tally, hinge })
    }
}
