//! The best labelling of several classes under a Potts model, from binary cuts. `docs/mathematics.md` has the method.
//!
//! One cut of each class against the best of the rest decides most pixels, as an optimum has them (Kovtun, 2003).
//! Expansion moves label the patches that are left. The cuts run on a backend, and the host sets them up.

mod cutter;
mod expansion;
mod patch;

use std::ops::Range;

use rayon::prelude::*;

pub use self::cutter::Cutter;
use crate::backend::{Backend, Shape};
use crate::data::{FOREGROUND, Rect, VOID};
use crate::parallel::stream;
use crate::{Result, profile};

/// The pixels of one parallel task.
const TASK: usize = 1 << 13;

/// A labelling scores the sum of its labels' scores, less the weight of the edges whose ends it labels differently.
#[derive(Clone, Copy)]
pub struct Potts<'a> {
    /// The size of the canvas.
    pub shape: Shape,
    /// A plane for each label.
    pub scores: &'a [f32],
    /// For each pixel, those of its edges to the right and downward. An edge that would leave its image weighs 0.
    pub weights: &'a [f32],
    /// No edge weighs more.
    pub heaviest: f32,
}

/// A labelling, with a certificate of its quality.
pub struct Labelling {
    /// A label for each pixel.
    pub labels: Vec<u8>,
    /// For each image of the canvas: no labelling of it scores more than this above the one found.
    pub gaps: Vec<f64>,
}

impl Potts<'_> {
    /// Labels a canvas, and bounds the gap of the images in some ranges of rows: all of them from the top, or none.
    pub fn solve<B: Backend>(&self, cutter: &Cutter<'_, B>, images: &[Range<usize>]) -> Result<Labelling> {
        let leaders = self.leaders();
        let Labelling { labels: decided, mut gaps } = self.decide(cutter, &leaders, images)?;
        let _stage = profile::stage("expansion moves");
        let (mut patches, mut labels) = (self.patches(&decided), decided.clone());
        self.start(&patches, &decided, &mut labels);
        self.expand(cutter, &mut patches, &decided, &mut labels)?;
        patches.retain(|_| !images.is_empty());
        let bounds: Vec<f64> = patches.par_iter().map(|patch| self.gap(patch, &leaders, &decided, &labels)).collect();
        for (patch, gap) in patches.iter().zip(bounds) {
            gaps[images.partition_point(|rows| rows.end <= patch.bounds.y).min(images.len() - 1)] += gap;
        }
        Ok(Labelling { labels, gaps })
    }

    fn frame(&self) -> Rect {
        Rect::whole(self.shape.width, self.shape.height)
    }

    fn planes(&self) -> usize {
        self.scores.len() / self.shape.pixels()
    }

    fn plane(&self, label: u8) -> &[f32] {
        &self.scores[usize::from(label) * self.shape.pixels()..][..self.shape.pixels()]
    }

    /// The best and the second best score of each pixel.
    fn leaders(&self) -> [Vec<f32>; 2] {
        let [mut best, mut second] = [(); 2].map(|()| vec![f32::MIN; self.shape.pixels()]);
        best.par_chunks_mut(TASK).zip(second.par_chunks_mut(TASK)).enumerate().for_each(|(task, (best, second))| {
            for plane in self.scores.chunks(self.shape.pixels()) {
                for ((best, second), &score) in best.iter_mut().zip(&mut *second).zip(&plane[task * TASK..]) {
                    *second = second.max(score.min(*best));
                    *best = best.max(score);
                }
            }
        });
        [best, second]
    }

    /// Cuts each class against the best of the rest. Pixels that no class wins are void.
    fn decide<B: Backend>(
        &self,
        cutter: &Cutter<'_, B>,
        [best, second]: &[Vec<f32>; 2],
        images: &[Range<usize>],
    ) -> Result<Labelling> {
        // Of two classes, the second is cut, and the first takes all that is left.
        let (first, rest) = if self.planes() == 2 { (1, 0) } else { (0, VOID) };
        let mut found = Labelling { labels: vec![rest; self.shape.pixels()], gaps: vec![0.0; images.len()] };
        let mut is_contested = false;
        let cut_class = |&class: &u8| {
            let rivals = self.plane(class).iter().zip(best.iter().zip(second));
            let margins: Vec<f32> =
                rivals.map(|(&own, (&best, &second))| own - if own == best { second } else { best }).collect();
            // A class that leads nowhere wins nothing.
            let leads = margins.iter().any(|&margin| margin > 0.0);
            leads.then(|| cutter.cut(Potts { scores: &margins, ..*self }, images)).transpose()
        };
        stream(&(first..self.planes() as u8).collect::<Vec<_>>(), cut_class, |&class, cut| {
            let Some(cut) = cut else { return Ok(()) };
            for (label, won) in found.labels.iter_mut().zip(cut.labels) {
                is_contested |= won == FOREGROUND && *label != rest;
                *label = if won == FOREGROUND { class } else { *label };
            }
            // An inexact cut may lose its gap by the pixels that it decides, and half of it by the bound on the others.
            let factor = if rest == VOID { 1.5 } else { 1.0 };
            found.gaps.iter_mut().zip(cut.gaps).for_each(|(sum, gap)| *sum += factor * gap);
            Ok(())
        })?;
        // Only inexact cuts can win the same pixel. What is left to each may then lose the gaps of all.
        found.gaps.iter_mut().filter(|_| is_contested).for_each(|gap| *gap *= self.planes() as f64);
        Ok(found)
    }
}
