//! What the labelled images say about the regularisers.

use crate::Result;
use crate::data::{BACKGROUND, FOREGROUND, Mask};
use crate::learn::split::Holds;
use crate::learn::store::Piece;
use crate::learn::training_set::TrainingSet;

/// The most labelled images that are looked at.
const MOST_LABELLED: usize = 500;
/// An image looks empty when the model finds less than this share of the foreground that labelled images have.
const EMPTY_SHARE: f64 = 0.25;

pub struct Evidence {
    /// The labelled examples that are trained on and not held out in any part, and those that are.
    pub trained: Vec<usize>,
    pub held: Vec<usize>,
    /// The foreground's mean share of the labelled images, and of those that have any.
    pub share: f64,
    pub usual_share: f64,
    /// The foreground's area for each edge of its outline. Smoothing of this strength weighs as a score of 1 does.
    pub thickness: f32,
    /// From near 0 to 1: how little the held-out data can be relied on, as one over its number of images.
    pub doubt: f64,
}

fn examples_of(pieces: &[Piece]) -> Vec<usize> {
    pieces.chunk_by(|a, b| a.example == b.example).map(|pieces| pieces[0].example).collect()
}

/// The foreground's pixels, and the edges between it and the background.
fn area_and_outline(mask: &Mask) -> [usize; 2] {
    let differs = |(a, b): &(&u8, &u8)| [**a.min(b), **a.max(b)] == [BACKGROUND, FOREGROUND];
    let across: usize = mask.window(mask.frame()).map(|row| row.iter().zip(&row[1..]).filter(differs).count()).sum();
    [mask.count(FOREGROUND), across + mask.labels().iter().zip(&mask.labels()[mask.width()..]).filter(differs).count()]
}

impl Evidence {
    /// Must be gathered before any unlabelled image is trained on.
    pub fn gather(set: &TrainingSet<'_>) -> Result<Self> {
        let (mut trained, held) = (examples_of(&set.split.train), examples_of(&set.split.held));
        trained.retain(|example| held.binary_search(example).is_err());
        trained.truncate(MOST_LABELLED);
        let all = [&trained[..], &held].concat();
        let [share, usual_share] = [0, 1].map(|least| {
            let sides = all
                .iter()
                .map(|&example| set.store.summaries[example].whole.sides)
                .filter(|sides| sides.foreground >= least);
            let shares: Vec<f64> = sides.map(|sides| sides.foreground as f64 / sides.known().max(1) as f64).collect();
            shares.iter().sum::<f64>() / shares.len() as f64
        });
        let outlines = set.store.map(&all, |loaded| Ok(area_and_outline(&loaded.mask)))?;
        let [area, outline] = outlines.iter().fold([0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]);
        let doubt = if set.split.holds == Holds::Images { 1.0 / held.len() as f64 } else { 1.0 };
        Ok(Self {
            trained,
            held,
            share,
            usual_share,
            thickness: if outline == 0 { 1.0 } else { area as f32 / outline as f32 },
            doubt,
        })
    }

    /// Whether an image in which a model finds this share of foreground looks empty.
    pub fn looks_empty(&self, share: f64) -> bool {
        share < EMPTY_SHARE * self.usual_share
    }

    /// How much of the held-out metric a change may lose by chance. The initial model was chosen and tuned on that
    /// data, which flatters it the more the fewer images there are.
    pub fn allowance(&self) -> f64 {
        0.5 * self.doubt.powf(1.75)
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
