//! What the labelled images say about the unlabelled ones.

use serde::{Deserialize, Serialize};

use crate::data::{ClassCounts, VOID};
use crate::infer::field_of;
use crate::learn::set::{Loaded, TrainingSet, examples_of};
use crate::{Backend, Model, Result};

/// An image looks empty when the model finds less than this share of the foreground that labelled images have.
const EMPTY_SHARE: f64 = 0.25;
/// The most labelled images, and the most unlabelled ones, that a round looks at.
pub const MAX_IMAGES: usize = 6000;

#[derive(Serialize, Deserialize)]
pub struct LabelStatistics {
    /// The labelled examples that are trained on and not held out in any part, and those that are.
    pub trained: Vec<usize>,
    pub held: Vec<usize>,
    /// Each label's mean share of the labelled images that have any foreground.
    usual_shares: Vec<f64>,
}

impl LabelStatistics {
    /// Must be gathered before any unlabelled image is trained on.
    pub fn gather<B: Backend>(backend: &B, set: &TrainingSet<'_>, model: &Model) -> Result<Self> {
        let (mut trained, held) = (examples_of(&set.split.train), examples_of(&set.split.held));
        trained.retain(|example| held.binary_search(example).is_err());
        trained.truncate(MAX_IMAGES);
        // Scribbles say nothing of the foreground's share, so there the model fills in what is unknown.
        let count = |Loaded { mask, pyramid, .. }: &Loaded| {
            if 4 * mask.count(VOID) <= mask.labels().len() {
                return Ok(ClassCounts::of([mask.labels()]));
            }
            let mut labels = field_of(backend, model, pyramid)?.best_labels(backend, model.classes.planes())?;
            for (label, &known) in labels.iter_mut().zip(mask.labels()).filter(|(_, known)| **known != VOID) {
                *label = known;
            }
            Ok(ClassCounts::of([&labels[..]]))
        };
        let mut all = set.store.map(&[&trained[..], &held].concat(), count)?;
        all.retain(|counts| counts.foreground() > 0);
        let usual_share = |label: u8| {
            all.iter().map(|counts| counts.get(label) as f64 / counts.known() as f64).sum::<f64>() / all.len() as f64
        };
        Ok(Self { trained, held, usual_shares: (0..model.classes.labels() as u8).map(usual_share).collect() })
    }

    pub fn usual_share(&self, class: u8) -> f64 {
        self.usual_shares[usize::from(class)]
    }

    /// Whether an image in which a model finds this share of a class looks empty of it.
    pub fn looks_empty(&self, class: u8, share: f64) -> bool {
        share < EMPTY_SHARE * self.usual_share(class)
    }
}
