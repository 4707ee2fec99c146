//! A field's potentials on the host, for factors that run there while the grid is cut on a backend.

use super::Violation;
use crate::Result;
use crate::backend::{Backend, Effort};
use crate::infer::Field;

pub struct HostField<'a, B: Backend> {
    backend: &'a B,
    field: &'a Field<B>,
    grid: B::Grid,
    pub scores: Vec<f32>,
    /// Each pixel's edge to the right and downward.
    weights: Vec<f32>,
}

impl<'a, B: Backend> HostField<'a, B> {
    pub fn new(backend: &'a B, field: &'a Field<B>) -> Result<Self> {
        let (pixels, pairwise) = (field.shape.pixels(), field.pairwise);
        let arrays = backend.fetch(&field.contrasts, 2 * pixels)?.zip(backend.fetch(&field.scores, pixels)?);
        let (mut weights, scores) = arrays.wait()?;
        weights.iter_mut().for_each(|edge| *edge = pairwise.edge_weight(*edge));
        Ok(Self { backend, field, grid: field.grid(backend)?, scores, weights })
    }

    /// A score that outweighs all edges of a pixel.
    pub fn decisive(&self) -> f32 {
        5.0 * self.field.pairwise.strength() + 1.0
    }

    /// The best labelling under other scores.
    pub fn cut(&mut self, scores: &[f32]) -> Result<Vec<u8>> {
        let backend = self.backend;
        backend.cut_and_read(&mut self.grid, &backend.upload(scores)?, Effort::Normal, |labels| {
            backend.fetch_labels(labels)
        })
    }

    /// The pixels beside one, with the weights of their edges. Those across a border have a weight of 0.
    pub fn neighbours(&self, pixel: usize) -> impl Iterator<Item = (usize, f32)> {
        let width = self.field.shape.width;
        let all = [(pixel.wrapping_sub(1), 0), (pixel + 1, 0), (pixel.wrapping_sub(width), 1), (pixel + width, 1)];
        let inside = all.into_iter().filter(|&(other, _)| other < self.scores.len());
        inside.map(move |(other, axis)| (other, self.weights[2 * pixel.min(other) + axis]))
    }

    /// The grid's message to a pixel while all others keep their labels.
    pub fn pull(&self, labels: &[u8], pixel: usize) -> f32 {
        self.scores[pixel] + self.neighbours(pixel).map(|(other, weight)| sign(labels[other]) * weight).sum::<f32>()
    }

    /// What flipping these pixels of a labelling gains. `flips` tells which they are.
    pub fn gain(&self, labels: &[u8], pixels: impl Iterator<Item = usize>, flips: impl Fn(usize) -> bool) -> f64 {
        let of_pixel = |pixel: usize| {
            let rim = self.neighbours(pixel).filter(|&(other, _)| !flips(other));
            let pull = self.scores[pixel] + rim.map(|(other, weight)| sign(labels[other]) * weight).sum::<f32>();
            f64::from(-sign(labels[pixel]) * pull)
        };
        pixels.map(of_pixel).sum()
    }

    /// `f(to) − f(from)`.
    pub fn rise(&self, from: &[u8], to: &[u8]) -> f64 {
        let differs = |pixel: usize| from[pixel] != to[pixel];
        self.gain(from, (0..from.len()).filter(|&pixel| differs(pixel)), differs)
    }

    /// Takes each connected patch in which another labelling differs, where that raises the score.
    pub fn fuse(&self, labels: &mut [u8], other: &[u8]) {
        let mut is_open: Vec<bool> = labels.iter().zip(other).map(|(own, other)| own != other).collect();
        for start in 0..labels.len() {
            if !std::mem::take(&mut is_open[start]) {
                continue;
            }
            let (mut patch, mut done) = (vec![start], 0);
            while let Some(&pixel) = patch.get(done) {
                patch.extend(
                    self.neighbours(pixel).map(|(next, _)| next).filter(|&next| std::mem::take(&mut is_open[next])),
                );
                done += 1;
            }
            if self.gain(labels, patch.iter().copied(), |pixel| labels[pixel] != other[pixel]) > 0.0 {
                patch.iter().for_each(|&pixel| labels[pixel] = other[pixel]);
            }
        }
    }

    /// A rival with its loss, as compared with the field's truth.
    pub fn judge(&self, labels: &[u8], loss: f64) -> Result<Violation<B>> {
        let labels = self.backend.upload_labels(labels)?;
        let tally = self.field.tally(self.backend, &labels)?;
        Ok(Violation { labels, tally, hinge: tally.preference(self.field.pairwise) + loss })
    }
}

/// 1 for on and −1 for off.
pub fn sign(label: u8) -> f32 {
    2.0 * f32::from(label) - 1.0
}
