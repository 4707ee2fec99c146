//! Loss-augmented inference under the PASCAL loss.
//!
//! The factor's messages start the search. They are nearly two constants, a reward for each false negative and one for
//! each false positive, so later rounds send just those. Each such cut also bounds the score of *every* labelling by a
//! plane in its two error counts. The next round aims where the planes leave the most room, and the search ends once
//! they leave almost none.

use super::{Field, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, Tilt};
use crate::factor::pascal::Sides;

/// The search ends when no labelling can beat the best by more than this share of its hinge.
const TOLERANCE: f64 = 0.008;
const MOST_CUTS: usize = 24;

/// A margin of `margin · P · (1 − IoU)`, for `P` true foreground pixels.
#[derive(Clone, Copy, Debug)]
pub struct Pascal {
    /// The margin for one missed pixel, when there are no false positives.
    pub margin: f64,
}

impl Pascal {
    /// What `1 − IoU` is multiplied by.
    pub fn scale(&self, sides: Sides) -> f64 {
        self.margin * sides.foreground.max(1) as f64
    }
}

/// No labelling with `n` false negatives and `k` false positives is preferred by more than `height − rewards · (n, k)`.
struct Plane {
    rewards: [f64; 2],
    height: f64,
}

impl Default for Pascal {
    /// The margin that training uses.
    fn default() -> Self {
        Self { margin: 4.0 }
    }
}

impl<B: Backend> Margin<B> for Pascal {
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let sides = field.truth.sides();
        let scale = self.scale(sides);
        let judge = |labels: B::Labels| -> Result<Violation<B>> {
            let tally = field.tally(backend, &labels)?;
            let hinge =
                tally.preference(field.pairwise) + scale * sides.loss(tally.missed as f64, tally.spurious as f64);
            Ok(Violation { labels, tally, hinge })
        };
        let (messages, unsmoothed) = backend.pascal(&field.scores, &field.truth, scale as f32)?;
        if field.pairwise.strength() == 0.0 {
            return judge(unsmoothed);
        }
        let mut grid = field.grid(backend)?;
        let mut best = judge(backend.cut(&mut grid, &backend.add(&field.scores, &messages)?)?.labels)?;

        let mut aim = [best.tally.missed as f64, best.tally.spurious as f64];
        let mut planes: Vec<Plane> = Vec::new();
        while planes.len() < MOST_CUTS {
            let rewards =
                if sides.foreground == 0 { [0.0; 2] } else { sides.slopes(aim[0], aim[1]).map(|slope| scale * slope) };
            let is_known =
                |plane: &Plane| (0..2).all(|side| (plane.rewards[side] - rewards[side]).abs() <= 1e-3 * rewards[side]);
            if planes.iter().any(is_known) {
                break;
            }
            let cut = backend.cut(&mut grid, &backend.tilt(&field.scores, &field.truth, Tilt::rewarding(rewards))?)?;
            let rival = judge(cut.labels)?;
            let earned = rewards[0] * rival.tally.missed as f64 + rewards[1] * rival.tally.spurious as f64;
            planes.push(Plane { rewards, height: rival.tally.preference(field.pairwise) + earned });
            if rival.hinge > best.hinge {
                best = rival;
            }
            let bound;
            (bound, aim) = most_room(&planes, sides, scale);
            if bound - best.hinge <= TOLERANCE * bound {
                break;
            }
        }
        Ok(best)
    }
}

/// The largest hinge that the planes allow, and the error counts at which they allow it.
fn most_room(planes: &[Plane], sides: Sides, scale: f64) -> (f64, [f64; 2]) {
    const SAMPLES: u32 = 64;
    let room = |missed: f64, spurious: f64| {
        let allowed = planes.iter().map(|plane| plane.height - plane.rewards[0] * missed - plane.rewards[1] * spurious);
        allowed.fold(f64::INFINITY, f64::min) + scale * sides.loss(missed, spurious)
    };
    // For fixed false positives, the room is concave in the false negatives.
    let at_spurious = |spurious: f64| {
        let (mut low, mut high) = (0.0, sides.foreground as f64);
        while low < high {
            let middle = f64::midpoint(low, high).floor();
            if room(middle + 1.0, spurious) > room(middle, spurious) { low = middle + 1.0 } else { high = middle }
        }
        (room(low, spurious), [low, spurious])
    };
    // Across the false positives it is not. Sample evenly in the logarithm of the union, then again around the best.
    let least_union = sides.foreground.max(1) as f64;
    let widest = (sides.background as f64 / least_union).ln_1p();
    let (mut low, mut high, mut best) = (0.0, widest, at_spurious(0.0));
    for _ in 0..3 {
        let step = (high - low) / f64::from(SAMPLES);
        let samples =
            (0..=SAMPLES).map(|index| at_spurious((least_union * (low + step * f64::from(index)).exp_m1()).round()));
        best = samples.fold(best, |best, sample| if sample.0 > best.0 { sample } else { best });
        let centre = (best.1[1] / least_union).ln_1p();
        (low, high) = ((centre - step).max(0.0), (centre + step).min(widest));
    }
    best
}
