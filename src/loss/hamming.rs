//! The Hamming loss, which folds into the unary scores.

use super::{Augmented, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, LabelBias, Truth};
use crate::infer::Field;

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

impl Hamming {
    fn augmented<B: Backend>(self, backend: &B, scores: &B::Floats, truth: &Truth<B>) -> Result<Augmented<B>> {
        Ok(Augmented {
            scores: backend.add_label_bias(scores, truth, LabelBias::rewarding([self.margin; 2]))?,
            loss: Box::new(move |[missed, spurious]| self.margin * (missed + spurious)),
        })
    }
}

impl<B: Backend> Margin<B> for Hamming {
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let Augmented { scores, loss } = self.augmented(backend, &field.scores, &field.truth)?;
        let labels = backend.cut(&mut field.grid(backend)?, &scores)?.labels;
        let tally = field.tally(backend, &labels)?;
        Ok(Violation { labels, tally, hinge: tally.preference(field.pairwise) + loss(tally.errors()) })
    }

    fn augment(&self, backend: &B, scores: &B::Floats, truth: &Truth<B>) -> Result<Option<Augmented<B>>> {
        self.augmented(backend, scores, truth).map(Some)
    }
}
