//! Loss-augmented inference under the PASCAL loss.
//!
//! The factor's messages start the search. They are nearly two constants, a reward for each false negative and one for
//! each false positive, so later rounds send just those, as [`Search`] chooses them. A step of training takes the
//! first cut alone, which trains as well.

mod rewards;

use self::rewards::Search;
use super::{Augmented, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, LabelBias, Truth};
use crate::data::LabelCounts;
use crate::infer::Field;

/// A margin of `margin · P · (1 − IoU)`, for `P` true foreground pixels.
#[derive(Clone, Copy, Debug)]
pub struct Pascal {
    /// The margin for one missed pixel, when there are no false positives.
    pub margin: f64,
}

impl Pascal {
    /// What `1 − IoU` is multiplied by.
    pub fn scale(&self, counts: LabelCounts) -> f64 {
        self.margin * counts.foreground.max(1) as f64
    }

    fn augmented<B: Backend>(self, backend: &B, scores: &B::Floats, truth: &Truth<B>) -> Result<Augmented<B>> {
        let (counts, scale) = (truth.counts(), self.scale(truth.counts()));
        Ok(Augmented {
            scores: backend.add(scores, &backend.pascal(scores, truth, scale as f32)?)?,
            loss: Box::new(move |[missed, spurious]| scale * counts.loss(missed, spurious)),
        })
    }
}

impl Default for Pascal {
    /// The margin that training uses.
    fn default() -> Self {
        Self { margin: 4.0 }
    }
}

impl<B: Backend> Margin<B> for Pascal {
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let counts = field.truth.counts();
        let scale = self.scale(counts);
        let judge = |labels: B::Labels| -> Result<Violation<B>> {
            let tally = field.tally(backend, &labels)?;
            let hinge =
                tally.preference(field.pairwise) + scale * counts.loss(tally.missed as f64, tally.spurious as f64);
            Ok(Violation { labels, tally, hinge })
        };

        if field.pairwise.strength() == 0.0 {
            return judge(backend.pascal_labels(&field.scores, &field.truth, scale as f32)?);
        }
        let first = self.augmented(backend, &field.scores, &field.truth)?.scores;
        let mut grid = field.grid(backend)?;
        let mut best = judge(backend.cut(&mut grid, &first)?.labels)?;

        let mut search = Search::new(counts, scale, best.tally.errors());
        while let Some(rewards) = search.next(best.hinge) {
            let cut = backend
                .cut(&mut grid, &backend.add_label_bias(&field.scores, &field.truth, LabelBias::rewarding(rewards))?)?;
            let rival = judge(cut.labels)?;
            search.record(rewards, rival.tally.errors(), rival.tally.preference(field.pairwise));
            if rival.hinge > best.hinge {
                best = rival;
            }
        }
        Ok(best)
    }

    fn augment(&self, backend: &B, scores: &B::Floats, truth: &Truth<B>) -> Result<Option<Augmented<B>>> {
        self.augmented(backend, scores, truth).map(Some)
    }
}
