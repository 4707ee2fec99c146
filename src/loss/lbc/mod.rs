//! The local border convexity loss of a trimap, and loss-augmented inference under it.

mod monotone;
mod paths;

use self::paths::is_monotone;
use super::host_field::{HostField, sign};
use super::{Hamming, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, Pairwise};
use crate::data::FOREGROUND;
use crate::factor::lbc::path_messages;
use crate::infer::Field;

pub use paths::{Paths, UNKNOWN};

/// The rounds of messages between the grid and the paths, and the share of a message that outlasts a round.
const ROUNDS: usize = 3;
const DAMPING: f32 = 0.5;
const ALPHA_PER_SMOOTHING: f64 = 2.0;

/// A margin for each wrong pixel of those that are known, and one for each path that is not monotone.
#[derive(Clone, Debug)]
pub struct Lbc {
    /// Foreground, background, [`UNKNOWN`](super::UNKNOWN) or void for each pixel of a canvas.
    pub trimap: Vec<u8>,
    /// The paths through its band.
    pub paths: Paths,
    /// The margin for a known pixel.
    pub margin: f64,
    /// The margin for a path.
    pub alpha: f64,
}

impl Lbc {
    /// The loss for a canvas whose windows begin at the rows `tops`.
    pub fn new(width: usize, trimap: Vec<u8>, tops: &[usize], alpha: f64) -> Self {
        Self { paths: Paths::new(width, &trimap, tops), trimap, margin: Hamming::default().margin, alpha }
    }

    /// The `α` that training uses for a model with these weights. One below the smoothing would never bend a path.
    pub fn alpha_for(pairwise: Pairwise) -> f64 {
        2.0 * Hamming::default().margin + ALPHA_PER_SMOOTHING * f64::from(pairwise.strength())
    }

    /// The loss of a labelling.
    pub fn loss(&self, labels: &[u8]) -> f64 {
        let wrong = self.trimap.iter().zip(labels).filter(|&(&known, &label)| known <= FOREGROUND && known != label);
        let bent = self.paths.iter().filter(|path| !is_monotone(path, labels));
        self.margin * wrong.count() as f64 + self.alpha * bent.count() as f64
    }
}

impl<B: Backend> Margin<B> for Lbc {
    /// The field's truth is the positive example.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let mut host = HostField::new(backend, field)?;
        let reward = |known: u8| if known <= FOREGROUND { -sign(known) * self.margin as f32 } else { 0.0 };
        let mut heard: Vec<f32> = self.trimap.iter().map(|&known| reward(known)).collect();
        let mut sent = vec![0.0; self.paths.pixels().len()];
        let (mut incoming, mut outgoing, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        let cut = |host: &mut HostField<'_, B>, heard: &[f32]| {
            host.cut(&host.scores.iter().zip(heard).map(|(score, heard)| score + heard).collect::<Vec<_>>())
        };

        let mut labels = cut(&mut host, &heard)?;
        let mut best = (labels.clone(), self.loss(&labels));
        for round in 0..if sent.is_empty() || self.alpha == 0.0 { 0 } else { ROUNDS } {
            let (mut rest, kept) = (&mut sent[..], if round == 0 { 0.0 } else { DAMPING });
            for path in self.paths.iter() {
                let sent = rest.split_off_mut(..path.len()).expect("a message a pixel");
                let pixels = path.iter().map(|&pixel| pixel as usize);
                incoming.clear();
                incoming.extend(
                    pixels.clone().zip(&*sent).map(|(pixel, sent)| host.pull(&labels, pixel) + heard[pixel] - sent),
                );
                outgoing.resize(path.len(), 0.0);
                path_messages(&incoming, self.alpha as f32, &mut outgoing, &mut scratch);
                for ((pixel, sent), new) in pixels.zip(sent).zip(&outgoing) {
                    let change = (1.0 - kept) * (new - *sent);
                    (heard[pixel], *sent) = (heard[pixel] + change, *sent + change);
                }
            }
            labels = cut(&mut host, &heard)?;
            let loss = self.loss(&labels);
            if host.rise(&best.0, &labels) + loss > best.1 {
                best = (labels.clone(), loss);
            }
        }
        host.judge(&best.0, best.1)
    }
}
