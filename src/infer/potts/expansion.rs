//! Expansion moves (Boykov, Veksler & Zabih, 2001): in one cut, any pixels of the patches may change to one class.

use rayon::prelude::*;

use super::patch::Patch;
use super::{Cutter, Potts};
use crate::Result;
use crate::backend::{Backend, Shape};
use crate::data::{FOREGROUND, Rect, VOID};

/// Each class has at most this many moves.
const MAX_SWEEPS: usize = 3;
/// Patches are packed into a canvas at least this wide.
const MIN_WIDTH: usize = 256;

/// One pixel in a move.
#[derive(Clone, Copy)]
struct Term {
    /// What it gains by the change.
    gain: f32,
    /// What it costs to change only one end of its edges to the right and downward.
    weights: [f32; 2],
}

/// Places rectangles, of which none is taller than those before it, in rows. Returns the canvas and their places.
/// If that would be larger than their own frame, they stay where they are.
fn pack(rects: &[Rect], frame: Rect) -> (Rect, Vec<Rect>) {
    let width = rects.iter().map(|rect| rect.width).fold(MIN_WIDTH.min(frame.width), usize::max);
    let (mut row, mut places) = (Rect::whole(0, 0), Vec::new());
    for &rect in rects {
        if row.width + rect.width > width {
            row = Rect { y: row.rows().end, ..Rect::whole(0, 0) };
        }
        places.push(Rect { x: row.width, y: row.y, ..rect });
        row = row.joined(places[places.len() - 1]);
    }
    let canvas = Rect::whole(width, row.rows().end);
    if canvas.area() < frame.area() { (canvas, places) } else { (frame, rects.to_vec()) }
}

impl Potts<'_> {
    #[inline(always)]
    fn term(&self, pixel: usize, class: u8, decided: &[u8], labels: &[u8]) -> Term {
        let label = labels[pixel];
        if label == class {
            return Term { gain: 0.0, weights: [0.0; 2] };
        }
        let (mut gain, mut weights) = (self.plane(class)[pixel] - self.plane(label)[pixel], [0.0; 4]);
        for ((other, weight), slot) in self.edges(pixel).into_iter().zip(&mut weights) {
            let (is_fixed, agrees) = (decided[other] != VOID, labels[other] == label);
            if labels[other] == class {
                gain += weight;
            } else if is_fixed {
                gain -= if agrees { weight } else { 0.0 };
            } else if agrees {
                *slot = weight;
            } else {
                // The edge is cut unless both ends change. That is an edge of half the weight, and a half for each end.
                *slot = weight / 2.0;
                gain += weight / 2.0;
            }
        }
        Term { gain, weights: [weights[0], weights[1]] }
    }

    /// Takes moves until no patch gains by any.
    pub(super) fn expand<B: Backend>(
        &self,
        cutter: &Cutter<'_, B>,
        patches: &mut [Patch],
        decided: &[u8],
        labels: &mut [u8],
    ) -> Result<()> {
        // A lone pixel has its best label already.
        let mut open: Vec<&mut Patch> = patches.iter_mut().filter(|patch| patch.pixels.len() > 1).collect();
        for class in (0..self.planes() as u8).cycle().take(MAX_SWEEPS * self.planes()) {
            open.retain(|patch| patch.idle_moves < self.planes());
            open.iter_mut().for_each(|patch| patch.idle_moves += 1);
            let terms_of = |patch: &Patch| {
                let terms: Vec<Term> = patch.pixels().map(|pixel| self.term(pixel, class, decided, labels)).collect();
                terms.iter().any(|term| term.gain > 0.0).then_some(terms)
            };
            let mut moving: Vec<(&mut Patch, Vec<Term>)> =
                open.par_iter_mut().filter_map(|patch| terms_of(patch).map(|terms| (&mut **patch, terms))).collect();
            if !moving.is_empty() {
                self.take_move(cutter, &mut moving, class, labels)?;
            }
        }
        Ok(())
    }

    /// Cuts some patches side by side in one canvas, and gives the class to the pixels that the cut chooses.
    fn take_move<B: Backend>(
        &self,
        cutter: &Cutter<'_, B>,
        moving: &mut [(&mut Patch, Vec<Term>)],
        class: u8,
        labels: &mut [u8],
    ) -> Result<()> {
        let (canvas, places) = pack(&moving.iter().map(|(patch, _)| patch.bounds).collect::<Vec<_>>(), self.frame());
        let cell_of = |pixel: usize, from: Rect, to: Rect| {
            (pixel / self.shape.width - from.y + to.y) * canvas.width + pixel % self.shape.width - from.x + to.x
        };
        let (mut gains, mut weights) = (vec![-self.heaviest; canvas.area()], vec![[0.0; 2]; canvas.area()]);
        for ((patch, terms), &place) in moving.iter().zip(&places) {
            for (pixel, term) in patch.pixels().zip(terms) {
                let cell = cell_of(pixel, patch.bounds, place);
                (gains[cell], weights[cell]) = (term.gain, term.weights);
            }
        }
        let problem = Potts { shape: Shape::from(canvas), scores: &gains, weights: weights.as_flattened(), ..*self };
        let cutter = Cutter { side: cutter.side.filter(|_| canvas.area() > cutter.backend.cut_pixels()), ..*cutter };
        let changes = cutter.cut(problem, &[])?.labels;
        for ((patch, _), place) in moving.iter_mut().zip(places) {
            for pixel in patch.pixels.iter().map(|&pixel| pixel as usize) {
                if changes[cell_of(pixel, patch.bounds, place)] == FOREGROUND && labels[pixel] != class {
                    labels[pixel] = class;
                    patch.idle_moves = 1;
                }
            }
        }
        Ok(())
    }
}
