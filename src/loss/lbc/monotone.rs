//! The best labelling of a trimap that has no loss, by dual decomposition between the grid and the paths.

use super::paths::is_monotone;
use super::{Lbc, UNKNOWN};
use crate::data::{BACKGROUND, FOREGROUND};
use crate::factor::convexity::path_messages;
use crate::infer::Field;
use crate::loss::host_field::{HostField, sign};
use crate::{Backend, Result};

const MAX_ROUNDS: usize = 24;
/// The gap that is accepted, as a share of the sizes of the unknown pixels' scores.
const TOLERANCE: f64 = 1e-3;
/// A path's step grows while the grid goes on bending it, and shrinks once it has pushed too hard.
const GROWTH: f32 = 1.4;
const SHRINKAGE: f32 = 0.5;

impl Lbc {
    /// A labelling that agrees with the known pixels and is monotone on every path, and scores as high as can be found.
    pub fn zero_loss<B: Backend>(&self, backend: &B, field: &Field<B>) -> Result<Vec<u8>> {
        let mut host = HostField::new(backend, field)?;
        let (decisive, pixels) = (host.decisive(), self.trimap.len());
        let unknown = || (0..pixels).filter(|&pixel| self.trimap[pixel] == UNKNOWN);
        let tolerance = TOLERANCE * unknown().map(|pixel| f64::from(host.scores[pixel].abs())).sum::<f64>();
        let clamp = |(&known, &score): (&u8, &f32)| if known <= FOREGROUND { sign(known) * decisive } else { score };
        let mut scores: Vec<f32> = self.trimap.iter().zip(&host.scores).map(clamp).collect();
        // What each path has moved from its own copy of a pixel to the grid's.
        let mut moved = vec![0.0; self.paths.pixels().len()];
        let mut steps = vec![0.5 + 0.1 * field.pairwise.strength(); self.paths.iter().count()];
        let (mut incoming, mut outgoing, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        let (mut best, mut gap) = (Vec::new(), f64::INFINITY);

        for _ in 0..MAX_ROUNDS {
            let mut labels = host.cut(&scores)?;
            for (label, &known) in labels.iter_mut().zip(&self.trimap).filter(|(_, known)| **known <= FOREGROUND) {
                *label = known;
            }
            let mut repaired = self.straightened(labels.clone(), BACKGROUND);
            host.fuse(&mut repaired, &self.straightened(labels.clone(), FOREGROUND));
            if best.is_empty() {
                best = repaired;
            } else {
                let before = best.clone();
                host.fuse(&mut best, &repaired);
                gap -= host.rise(&before, &best);
            }

            let (mut bound, mut rest) = (host.rise(&best, &labels), &mut moved[..]);
            for (path, step) in self.paths.iter().zip(&mut steps) {
                let moved = rest.split_off_mut(..path.len()).expect("a multiplier a pixel");
                let is_straight = is_monotone(path, &labels);
                if is_straight && moved.iter().all(|&moved| moved == 0.0) {
                    continue;
                }
                let seen = || path.iter().map(|&pixel| labels[pixel as usize]);
                let prefixes =
                    moved.iter().scan(0.0, |sum, moved: &f32| Some(*sum - moved).inspect(|next| *sum = *next));
                let shift: f32 = moved.iter().zip(seen()).map(|(moved, label)| moved * f32::from(label)).sum();
                bound += f64::from(prefixes.fold(0.0, f32::max) + shift);
                // Of labellings that the path likes nearly as well, it takes the one nearest to the grid's.
                incoming.clear();
                incoming.extend(moved.iter().zip(seen()).map(|(moved, label)| 0.5 * *step * sign(label) - moved));
                outgoing.resize(path.len(), 0.0);
                path_messages(&incoming, &mut outgoing, &mut scratch);
                for (index, (label, moved)) in seen().zip(moved).enumerate() {
                    let push = *step * (f32::from(incoming[index] + outgoing[index] > 0.0) - f32::from(label));
                    *moved += push;
                    scores[path[index] as usize] += push;
                }
                *step *= if is_straight { SHRINKAGE } else { GROWTH };
            }
            gap = gap.min(bound);
            if gap <= tolerance {
                break;
            }
        }
        Ok(best)
    }

    /// Makes every path monotone by spreading one label: background outward, or foreground inward.
    fn straightened(&self, mut labels: Vec<u8>, label: u8) -> Vec<u8> {
        let mut is_done = false;
        while !std::mem::replace(&mut is_done, true) {
            for path in self.paths.iter() {
                if is_monotone(path, &labels) {
                    continue;
                }
                let has_label = |pixel: &u32| labels[*pixel as usize] == label;
                let span = match label {
                    FOREGROUND => 0..path.iter().rposition(has_label).unwrap_or(0),
                    _ => path.iter().position(has_label).unwrap_or(0)..path.len(),
                };
                path[span].iter().for_each(|&pixel| labels[pixel as usize] = label);
                is_done = false;
            }
        }
        labels
    }
}
