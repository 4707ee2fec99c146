//! What the labelled images say about the regularisers.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backend::Backend;
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts, Mask, VOID};
use crate::infer::field_of;
use crate::learn::set::{HoldOut, Loaded, Piece, TrainingSet};
use crate::model::Model;

/// The most labelled images that are looked at.
const MAX_LABELLED: usize = 500;
/// An image looks empty when the model finds less than this share of the foreground that labelled images have.
const EMPTY_SHARE: f64 = 0.25;

#[derive(Serialize, Deserialize)]
pub struct LabelStatistics {
    /// The labelled examples that are trained on and not held out in any part, and those that are.
    pub trained: Vec<usize>,
    pub held: Vec<usize>,
    /// The foreground's mean share of the labelled images that have any.
    pub usual_share: f64,
    /// The foreground's area for each edge of its outline. Smoothing of this strength weighs as a score of 1 does.
    pub thickness: f32,
    /// From near 0 to 1: how little the held-out data can be relied on, as one over its number of images.
    pub doubt: f64,
}

fn examples_of(pieces: &[Piece]) -> Vec<usize> {
    pieces.chunk_by(|a, b| a.example == b.example).map(|pieces| pieces[0].example).collect()
}

/// The edges between the foreground and the background.
fn outline(mask: &Mask) -> usize {
    let differs = |(a, b): &(&u8, &u8)| [**a.min(b), **a.max(b)] == [BACKGROUND, FOREGROUND];
    let across: usize = mask.window(mask.frame()).map(|row| row.iter().zip(&row[1..]).filter(differs).count()).sum();
    across + mask.labels().iter().zip(&mask.labels()[mask.width()..]).filter(differs).count()
}

impl LabelStatistics {
    /// Must be gathered before any unlabelled image is trained on.
    pub fn gather<B: Backend>(backend: &B, set: &TrainingSet<'_>, model: &Model) -> Result<Self> {
        let (mut trained, held) = (examples_of(&set.split.train), examples_of(&set.split.held));
        trained.retain(|example| held.binary_search(example).is_err());
        trained.truncate(MAX_LABELLED);
        // Scribbles say nothing of the foreground's share or outline, so there the model fills in what is unknown.
        let measure = |loaded: &Loaded| {
            let mut labels = loaded.mask.labels().to_vec();
            if 4 * loaded.mask.count(VOID) > labels.len() {
                let found = field_of(backend, model, &loaded.pyramid)?.best_labels(backend)?;
                labels
                    .iter_mut()
                    .zip(found)
                    .filter(|(label, _)| **label == VOID)
                    .for_each(|(label, found)| *label = found);
            }
            let mask = Mask::from_labels(loaded.mask.width(), labels);
            Ok((LabelCounts::of(mask.labels()), outline(&mask)))
        };
        let all = set.store.map(&[&trained[..], &held].concat(), measure)?;
        let counts = all.iter().map(|(counts, _)| counts).filter(|counts| counts.foreground > 0);
        let shares: Vec<f64> = counts.map(|counts| counts.foreground as f64 / counts.known() as f64).collect();
        let usual_share = shares.iter().sum::<f64>() / shares.len() as f64;
        let [area, outline] =
            all.iter().fold([0; 2], |sums, (counts, outline)| [sums[0] + counts.foreground, sums[1] + outline]);
        let doubt = if set.split.holds == HoldOut::Images { 1.0 / held.len() as f64 } else { 1.0 };
        Ok(Self {
            trained,
            held,
            usual_share,
            thickness: if outline == 0 { 1.0 } else { area as f32 / outline as f32 },
            doubt,
        })
    }

    /// The foreground's expected share of images of which some look empty. Those must not be made to hold any.
    pub fn expected_share(&self, empty_share: f64) -> f64 {
        self.usual_share * (1.0 - empty_share)
    }

    /// Whether an image in which a model finds this share of foreground looks empty.
    pub fn looks_empty(&self, share: f64) -> bool {
        share < EMPTY_SHARE * self.usual_share
    }

    /// How much of the held-out metric a change may lose by chance. The initial model was chosen and tuned on that
    /// data, which flatters it the more the fewer images there are. Where it hardly errs, chance is small too.
    pub fn allowance(&self, score: f64) -> f64 {
        (0.5 * self.doubt.powf(1.75)).min(0.005 + 3.0 * (1.0 - score))
    }
}

/// The correlation of some votes with the labels that they are about. NaN is left out.
pub fn correlation(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    let known =
        pairs.filter(|(vote, label)| !(vote + label).is_nan()).map(|(vote, label)| (f64::from(vote), f64::from(label)));
    let terms = known.map(|(a, b)| [1.0, a, b, a * a, b * b, a * b]);
    let [n, a, b, aa, bb, ab] =
        terms.fold([0.0; 6], |sums, terms| std::array::from_fn(|term| sums[term] + terms[term]));
    ((n * ab - a * b) / ((n * aa - a * a) * (n * bb - b * b)).max(1e-9).sqrt()) as f32
}
