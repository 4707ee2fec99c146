//! Dual decomposition between the cut of a [`Joint`] and its cardinality regulariser.
//!
//! The regulariser treats all pixels alike and is convex, so one multiplier, a bias on every score, gives as low a
//! bound as one for each pixel would.

use super::Joint;
use super::cut::JointCut;
use crate::{Backend, Result};

const MAX_CUTS: usize = 14;
/// The gap that is accepted, as a share of the sizes of all scores.
const TOLERANCE: f64 = 1e-4;
const FIRST_BIAS: f64 = 0.5;

/// The best labelling that was found.
#[derive(Clone, Debug)]
pub struct JointLabels {
    /// 0 or 1 for each pixel of the unlabelled images.
    pub labels: Vec<u8>,
    /// Their [`Joint::value`].
    pub value: f64,
    /// No labelling has a value above this. Unknown under the PASCAL distance.
    pub bound: Option<f64>,
    /// What the cardinality regulariser adds to every score.
    pub bias: f32,
}

impl Joint {
    /// The sum of the sizes of all scores, by which a gap is measured.
    pub fn scale(&self) -> f64 {
        self.scores.iter().map(|score| f64::from(score.abs())).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Labels all unlabelled images: by one cut, by sorting if only the count joins them, or by dual decomposition.
    pub fn solve<B: Backend>(&self, backend: &B) -> Result<JointLabels> {
        self.check()?;
        let is_unary =
            self.is_pairwise() && self.free_links().count() == 0 && self.weights.iter().all(|&weight| weight == 0.0);
        if let Some(count) = self.count.filter(|_| is_unary) {
            let (labels, bias) = count.sort_out(&self.anchored_scores());
            let value = self.value(&labels);
            return Ok(JointLabels { labels, value, bound: Some(value), bias });
        }
        let mut cut = JointCut::new(backend, self)?;
        let mut best = JointLabels { labels: Vec::new(), value: f64::NEG_INFINITY, bound: None, bias: 0.0 };
        // The last bias under which the cut had too few pixels on, and too many, each with by how many.
        let (mut bias, mut ends, tolerance) = (0.0, [None::<(f64, f64)>; 2], TOLERANCE * self.scale());
        let mut lowest = f64::INFINITY;
        for _ in 0..MAX_CUTS {
            let (labels, gap) = cut.cut(bias as f32)?;
            let (value, on) = (self.value(&labels), labels.iter().map(|&label| f64::from(label)).sum::<f64>());
            let demand = self.count.filter(|count| count.cost(on) > 0.0 || bias != 0.0).map(|count| {
                let wanted = if bias == 0.0 {
                    count.expected.round().min(labels.len() as f64)
                } else {
                    count.demand(bias, labels.len())
                };
                let cost = if bias == 0.0 { 0.0 } else { count.cost(wanted) };
                (wanted, count.cost(on) - cost + bias * (on - wanted))
            });
            let (wanted, disagreement) = demand.unwrap_or((on, 0.0));
            lowest = lowest.min(value + disagreement + gap.unwrap_or(0.0));
            if value > best.value {
                best = JointLabels { labels, value, bound: None, bias: bias as f32 };
            }
            best.bound = gap.map(|_| lowest.max(best.value));
            if on == wanted || lowest - best.value <= tolerance {
                return Ok(best);
            }
            ends[usize::from(on > wanted)] = Some((bias, (on - wanted).abs()));
            bias = match ends {
                [Some((low, lack)), Some((high, surplus))] => {
                    low + (high - low) * (lack / (lack + surplus)).clamp(0.2, 0.8)
                }
                _ => (wanted - on).signum() * (2.0 * bias.abs()).max(FIRST_BIAS),
            };
        }
        // The cut jumps over the best count. Single flips get nearer to it.
        let labels: Vec<u8> = self.soften(&best.labels, 0.0).0.into_iter().map(|label| label as u8).collect();
        let value = self.value(&labels);
        Ok(if value > best.value { JointLabels { labels, value, ..best } } else { best })
    }
}
