//! The connected patches of undecided pixels. With their neighbours decided, each is a problem of its own.

use rayon::prelude::*;

use super::Potts;
use crate::data::{Rect, VOID};

pub(super) struct Patch {
    pub pixels: Vec<u32>,
    pub bounds: Rect,
    /// The moves since the last one that changed it.
    pub idle_moves: usize,
}

impl Patch {
    pub fn pixels(&self) -> impl Iterator<Item = usize> + Clone {
        self.pixels.iter().map(|&pixel| pixel as usize)
    }
}

impl Potts<'_> {
    /// A pixel's neighbours to the right, below, to the left and above, each with the weight of its edge. Where there
    /// is no edge, the pixel itself stands in with a weight of 0.
    #[inline(always)]
    pub(super) fn edges(&self, pixel: usize) -> [(usize, f32); 4] {
        let (left, above) = (pixel.wrapping_sub(1), pixel.wrapping_sub(self.shape.width));
        let edge = |other: usize, owner: usize, axis: usize| {
            let weight = self.weights.as_chunks::<2>().0.get(owner).map_or(0.0, |edges| edges[axis]);
            (if weight > 0.0 { other } else { pixel }, weight)
        };
        [
            edge(pixel + 1, pixel, 0),
            edge(pixel + self.shape.width, pixel, 1),
            edge(left, left, 0),
            edge(above, above, 1),
        ]
    }

    /// The patches, tallest first.
    pub(super) fn patches(&self, decided: &[u8]) -> Vec<Patch> {
        let mut is_open: Vec<bool> = decided.iter().map(|&label| label == VOID).collect();
        let (width, mut patches) = (self.shape.width, Vec::new());
        let cell = |pixel: usize| Rect { x: pixel % width, y: pixel / width, width: 1, height: 1 };
        for seed in 0..is_open.len() {
            if !std::mem::take(&mut is_open[seed]) {
                continue;
            }
            let (mut pixels, mut done) = (vec![seed as u32], 0);
            while let Some(&pixel) = pixels.get(done) {
                let neighbours = self.edges(pixel as usize).into_iter().map(|(other, _)| other);
                pixels
                    .extend(neighbours.filter(|&other| std::mem::take(&mut is_open[other])).map(|other| other as u32));
                done += 1;
            }
            pixels.sort_unstable();
            let bounds = pixels.iter().map(|&pixel| cell(pixel as usize)).fold(cell(seed), Rect::joined);
            patches.push(Patch { pixels, bounds, idle_moves: 0 });
        }
        patches.sort_by_key(|patch| std::cmp::Reverse(patch.bounds.height));
        patches
    }

    /// A pixel's score for a label, with what its decided neighbours add.
    #[inline(always)]
    fn local_score(&self, pixel: usize, edges: &[(usize, f32); 4], label: u8, decided: &[u8]) -> f32 {
        let agreeing = edges.iter().map(|&(other, weight)| if decided[other] == label { weight } else { 0.0 });
        self.plane(label)[pixel] + agreeing.sum::<f32>()
    }

    /// The first label whose [local score](Self::local_score) is highest, and that score.
    fn local_best(&self, pixel: usize, decided: &[u8]) -> (u8, f32) {
        let edges = self.edges(pixel);
        let scores = (0..self.planes() as u8).map(|label| (label, self.local_score(pixel, &edges, label, decided)));
        scores.reduce(|best, other| if other.1 > best.1 { other } else { best }).expect("two planes")
    }

    /// Gives each pixel of the patches its [best label](Self::local_best).
    pub(super) fn start(&self, patches: &[Patch], decided: &[u8], labels: &mut [u8]) {
        let pixels: Vec<u32> = patches.iter().flat_map(|patch| &patch.pixels).copied().collect();
        let best: Vec<u8> = pixels.par_iter().map(|&pixel| self.local_best(pixel as usize, decided).0).collect();
        pixels.into_iter().zip(best).for_each(|(pixel, label)| labels[pixel as usize] = label);
    }

    /// How much more than its present labels a patch can score: the lesser of two bounds. One follows from the cuts
    /// that decided its neighbours, and the other leaves out the edges inside it.
    pub(super) fn gap(&self, patch: &Patch, [best, second]: &[Vec<f32>; 2], decided: &[u8], labels: &[u8]) -> f64 {
        let (mut by_cuts, mut by_pixels) = (0.0, 0.0);
        for pixel in patch.pixels() {
            let (label, edges) = (labels[pixel], self.edges(pixel));
            by_cuts += f64::from(best[pixel]).midpoint(second[pixel].into()) - f64::from(self.plane(label)[pixel]);
            by_pixels += f64::from(self.local_best(pixel, decided).1 - self.local_score(pixel, &edges, label, decided));
            for (other, weight) in edges {
                let cost = if labels[other] == label { 0.0 } else { f64::from(weight) };
                if decided[other] == VOID {
                    // The other end counts the other half.
                    by_cuts += cost / 2.0;
                    by_pixels += cost / 2.0;
                } else {
                    by_cuts += cost - f64::from(weight) / 2.0;
                }
            }
        }
        f64::min(by_cuts, by_pixels).max(0.0)
    }
}
