//! The fullness loss of bounding boxes, and loss-augmented inference under it.

mod cells;
mod filling;

use std::ops::RangeInclusive;

use self::cells::Cells;
use super::host_field::HostField;
use super::{Hamming, Margin, Violation};
use crate::Result;
use crate::backend::{Backend, Shape};
use crate::data::{FOREGROUND, Rect};
use crate::infer::Field;

/// A box may be this much fuller or emptier than it should, as a share of what lies between that and 0 or 1.
const LEEWAY: f64 = 0.25;
const MAX_ROUNDS: usize = 3;

/// A margin for each pixel that is on outside every box, and for each by which a box is too full or too empty.
#[derive(Clone, Debug)]
pub struct Fullness {
    pub(crate) width: usize,
    pub(crate) boxes: Vec<Rect>,
    /// The counts of each box that cost nothing.
    pub(crate) allowed: Vec<RangeInclusive<usize>>,
    pub(crate) cells: Cells,
    /// The margin for one pixel.
    pub margin: f64,
}

impl Fullness {
    /// The loss that training uses, for boxes of which the share `fullness` should be on. They may overlap.
    ///
    /// # Panics
    /// If a box reaches outside the canvas.
    pub fn new(shape: Shape, boxes: Vec<Rect>, fullness: f64) -> Self {
        let (cells, leeway) = (Cells::new(shape, &boxes, fullness), LEEWAY * fullness.min(1.0 - fullness));
        // Rounding may leave overlapping boxes no labelling in common. The even one is always allowed.
        let allowed = boxes.iter().zip(cells.even_counts(boxes.len())).map(|(rect, even)| {
            let [least, most] =
                [-leeway, leeway].map(|leeway| ((fullness + leeway) * rect.area() as f64).round() as usize);
            least.max(1).min(even)..=most.max(even)
        });
        Self { width: shape.width, allowed: allowed.collect(), boxes, cells, margin: Hamming::default().margin }
    }

    /// Shifts the allowed counts just enough for a labelling to have them. A part of a box need not be as full as all.
    pub(crate) fn around(mut self, labels: &[u8]) -> Self {
        for (count, allowed) in self.counts(labels).into_iter().zip(&mut self.allowed) {
            let (spread, least) = (allowed.end() - allowed.start(), *allowed.start());
            let least = least.clamp(count.saturating_sub(spread), count);
            *allowed = least..=least + spread;
        }
        self
    }

    pub(crate) fn counts(&self, labels: &[u8]) -> Vec<usize> {
        let count = |rect: &Rect| rect.of(labels, self.width).flatten().filter(|&&label| label == FOREGROUND).count();
        self.boxes.iter().map(count).collect()
    }

    /// By how many pixels each box is too full, or too empty if negative.
    pub(crate) fn excess(&self, labels: &[u8]) -> Vec<f64> {
        let excess = |(count, allowed): (usize, &RangeInclusive<usize>)| {
            count as f64 - count.clamp(*allowed.start(), *allowed.end()) as f64
        };
        self.counts(labels).into_iter().zip(&self.allowed).map(excess).collect()
    }

    /// The loss of a labelling.
    pub fn loss(&self, labels: &[u8]) -> f64 {
        let outside = (0..labels.len()).filter(|&pixel| labels[pixel] == FOREGROUND && self.cells.is_outside(pixel));
        self.margin * (outside.count() as f64 + self.excess(labels).iter().map(|excess| excess.abs()).sum::<f64>())
    }

    /// Scores with an amount added inside each box, and changed outside them all.
    pub(crate) fn biased(&self, scores: &[f32], inside: &[f32], outside: impl Fn(f32) -> f32) -> Vec<f32> {
        let bias = |(pixel, &score): (usize, &f32)| if self.cells.is_outside(pixel) { outside(score) } else { score };
        let mut biased: Vec<f32> = scores.iter().enumerate().map(bias).collect();
        for (rect, amount) in self.boxes.iter().zip(inside) {
            rect.of_mut(&mut biased, self.width).flatten().for_each(|score| *score += amount);
        }
        biased
    }
}

impl<B: Backend> Margin<B> for Fullness {
    /// The field's truth is the positive example. Once it is known which way each box errs, one cut is exact.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let (mut host, margin) = (HostField::new(backend, field)?, self.margin as f32);
        let truth = field.truth.download(backend)?;
        // Void pixels have no edges and no part in the loss, so they stay off.
        for (score, _) in host.scores.iter_mut().zip(&truth).filter(|(_, label)| **label > FOREGROUND) {
            *score = -1e4;
        }
        let cut = |host: &mut HostField<'_, B>, ways: &[f32]| {
            host.cut(&self.biased(&host.scores, ways, |score| score + margin))
        };

        let mut ways = vec![0.0; self.boxes.len()];
        let plain = cut(&mut host, &ways)?;
        let mut best = (plain.clone(), self.loss(&plain));
        let mut gains = vec![0.0; self.boxes.len()];
        // All boxes err one way, then the other, and then each the way that gained most inside it.
        for round in 0..if ways.is_empty() { 0 } else { 2 + MAX_ROUNDS } {
            let way = [-margin, margin].get(round).copied();
            let labels = cut(&mut host, &way.map_or_else(|| ways.clone(), |way| vec![way; ways.len()]))?;
            let (loss, excess, before) = (self.loss(&labels), self.excess(&labels), ways.clone());
            let differs = |pixel: usize| plain[pixel] != labels[pixel];
            for (index, rect) in self.boxes.iter().enumerate() {
                let inside = || rect.pixels(self.width).filter(|&pixel| differs(pixel));
                let gain = way.map_or(f64::INFINITY, |_| {
                    host.gain(&plain, inside(), differs) + self.margin * excess[index].abs()
                });
                if gain >= gains[index] {
                    (gains[index], ways[index]) = (gain, margin * excess[index].clamp(-1.0, 1.0) as f32);
                }
            }
            if host.rise(&best.0, &labels) + loss > best.1 {
                best = (labels, loss);
            }
            if way.is_none() && ways == before {
                break;
            }
        }
        host.judge(&best.0, best.1)
    }
}
