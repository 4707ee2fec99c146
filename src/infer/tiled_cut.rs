//! The minimum cut of a large grid, from cuts of small windows and with no seams.
//!
//! Turning pixels on can only turn others on. So a window is cut twice, with its unknown rim off and with it on: the
//! true answer lies between the two, and where they agree it is known. What stays unknown forms patches that no longer
//! depend on each other, and each gets one cut of its own.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;
use crate::backend::{Backend, Cut, Effort};
use crate::data::{BACKGROUND, FOREGROUND, Rect};
use crate::parallel::try_map;

const UNKNOWN: u8 = 2;
/// Unknown, and already part of a patch.
const CLAIMED: u8 = 3;
/// The windows whose labels are held at one time.
const BATCH: usize = 256;
/// A window is slow to cut where labels depend on distant pixels, and then seldom settles any. In a frame of up to this
/// many pixels, all that is left is then cut as patches.
const MAX_PIXELS_TO_GIVE_UP: usize = 1 << 22;

struct Tiled<'a, B: Backend> {
    backend: &'a B,
    frame: Rect,
    scores: &'a [f32],
    /// A score that no neighbours can outweigh.
    decisive: f32,
    grid: &'a (dyn Fn(Rect) -> Result<B::Grid> + Sync),
    labels: Vec<u8>,
    /// Fixing pixels by an inexact cut loses at most its gap, so the gaps add up.
    gap: f64,
    has_given_up: AtomicBool,
}

/// Cuts a frame in tiles of `side` pixels, which is at least 16. `grid` gives the edges of a window, none above `heaviest`.
pub fn tiled_cut<B: Backend>(
    backend: &B,
    frame: Rect,
    scores: &[f32],
    heaviest: f32,
    grid: &(dyn Fn(Rect) -> Result<B::Grid> + Sync),
    side: usize,
) -> Result<Cut<Vec<u8>>> {
    let decisive = 5.0 * heaviest + 1.0;
    let mut tiled = Tiled {
        backend,
        frame,
        scores,
        decisive,
        grid,
        labels: vec![UNKNOWN; frame.area()],
        gap: 0.0,
        has_given_up: false.into(),
    };
    // Tiles of one colour do not touch, and later colours find their rims mostly known.
    for colour in [(0, 0), (1, 1), (0, 1), (1, 0)] {
        let tiles = frame.tiles(side).filter(|tile| (tile.x / side % 2, tile.y / side % 2) == colour);
        let windows: Vec<_> = tiles.map(|tile| tile.grown(side / 16, frame)).collect();
        for windows in windows.chunks(BATCH) {
            let cuts = try_map(windows, |&window| tiled.bracket(window, &tiled.unknown_rim(window)))?;
            windows.iter().zip(cuts).for_each(|(&window, cut)| tiled.settle(window, &cut));
        }
    }
    for patches in tiled.patches().chunks(BATCH) {
        let cuts = try_map(patches, |&(_, window)| tiled.bracket(window, &[]))?;
        for (&(seed, window), cut) in patches.iter().zip(cuts) {
            tiled.flood(seed, CLAIMED, |x, y| cut.labels[(y - window.y) * window.width + x - window.x]);
            tiled.gap += cut.gap;
        }
    }
    Ok(Cut { labels: tiled.labels, gap: tiled.gap })
}

impl<B: Backend> Tiled<'_, B> {
    /// Labels the unknown pixels that a window's cuts decide.
    fn settle(&mut self, window: Rect, cut: &Cut<Vec<u8>>) {
        for (labels, found) in window.of_mut(&mut self.labels, self.frame.width).zip(cut.labels.chunks(window.width)) {
            for (label, &found) in labels.iter_mut().zip(found) {
                *label = if *label == UNKNOWN { found } else { *label };
            }
        }
        self.gap += cut.gap;
    }

    /// The labels on which a window's cuts agree, with the pixels of `rim` off and on.
    fn bracket(&self, window: Rect, rim: &[usize]) -> Result<Cut<Vec<u8>>> {
        let (backend, stride) = (self.backend, self.frame.width);
        let undecided = || Ok(Cut { labels: vec![UNKNOWN; window.area()], gap: 0.0 });
        // Only exact cuts give up, so the result is the same whichever windows do.
        let has_given_up = || !rim.is_empty() && self.has_given_up.load(Ordering::Relaxed);
        if has_given_up() {
            return undecided();
        }
        let mut scores = Vec::with_capacity(window.area());
        for (row, labels) in window.of(self.scores, stride).zip(window.of(&self.labels, stride)) {
            scores.extend(row.iter().zip(labels).map(|(&score, &label)| match label {
                BACKGROUND => -self.decisive,
                FOREGROUND => self.decisive,
                _ => score,
            }));
        }
        let mut grid = (self.grid)(window)?;
        let may_give_up = !rim.is_empty() && self.frame.area() <= MAX_PIXELS_TO_GIVE_UP;
        let effort = if may_give_up { Effort::Bounded } else { Effort::Close };
        let mut cut = |rim_score: f32| -> Result<Cut<Vec<u8>>> {
            rim.iter().for_each(|&pixel| scores[pixel] = rim_score);
            let read = |labels: &B::Labels| backend.fetch_labels(labels);
            let labels = backend.cut_and_read(&mut grid, &backend.upload(&scores)?, effort, read)?;
            let gap = backend.gap(&grid, 0..window.height);
            self.has_given_up.fetch_or(gap == f64::INFINITY, Ordering::Relaxed);
            Ok(Cut { labels, gap })
        };
        let mut least = cut(-self.decisive)?;
        if !rim.is_empty() && !has_given_up() {
            let most = cut(self.decisive)?;
            for (label, most) in least.labels.iter_mut().zip(most.labels) {
                *label = if *label == most { most } else { UNKNOWN };
            }
            least.gap += most.gap;
        }
        if has_given_up() { undecided() } else { Ok(least) }
    }

    /// The window's unknown pixels that have a neighbour outside it, as indices into it.
    fn unknown_rim(&self, window: Rect) -> Vec<usize> {
        let (columns, rows) = (window.columns(), window.rows());
        let open = |span: std::ops::Range<usize>, len: usize| {
            [(span.start > 0).then_some(span.start), (span.end < len).then_some(span.end - 1)].into_iter().flatten()
        };
        let across = open(window.rows(), self.frame.height).flat_map(|y| columns.clone().map(move |x| (x, y)));
        let down = open(window.columns(), self.frame.width).flat_map(|x| rows.clone().map(move |y| (x, y)));
        let unknown = across.chain(down).filter(|(x, y)| self.labels[y * self.frame.width + x] == UNKNOWN);
        unknown.map(|(x, y)| (y - window.y) * window.width + x - window.x).collect()
    }

    /// Claims each connected patch of unknown pixels. Gives one of its pixels, and a window with all its neighbours.
    fn patches(&mut self) -> Vec<([usize; 2], Rect)> {
        let (frame, mut patches) = (self.frame, Vec::new());
        for y in frame.rows() {
            if !self.labels[y * frame.width..][..frame.width].contains(&UNKNOWN) {
                continue;
            }
            for x in frame.columns() {
                if self.labels[y * frame.width + x] == UNKNOWN {
                    let (mut columns, mut bottom) = (x..x, y);
                    self.flood([x, y], UNKNOWN, |x, y| {
                        (columns, bottom) = (columns.start.min(x)..columns.end.max(x + 1), bottom.max(y + 1));
                        CLAIMED
                    });
                    patches.push(([x, y], Rect::spanning(columns, y..bottom).grown(1, frame)));
                }
            }
        }
        patches
    }

    /// Relabels the connected pixels around `seed` that have the label `old`.
    fn flood(&mut self, seed: [usize; 2], old: u8, mut new: impl FnMut(usize, usize) -> u8) {
        let mut queue = VecDeque::from([seed]);
        while let Some([x, y]) = queue.pop_front() {
            if self.frame.contains(x, y) && self.labels[y * self.frame.width + x] == old {
                self.labels[y * self.frame.width + x] = new(x, y);
                queue.extend([[x.wrapping_sub(1), y], [x + 1, y], [x, y.wrapping_sub(1)], [x, y + 1]]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::backend::{Cpu, NO_EDGE, Pairwise};
    use crate::gpu::Gpu;

    /// Weak scores under strong smoothing, so that labels depend on pixels many tiles away.
    fn cuts(backend: &impl Backend, seed: u64) -> [Cut<Vec<u8>>; 2] {
        let rng = &mut rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed);
        let frame = Rect::whole(rng.random_range(1..70), rng.random_range(1..70));
        let pairwise = Pairwise::projected([0.0, 0.0, 0.0, [0.0, 0.5, 2.0, 8.0][seed as usize % 4]]);
        let scores: Vec<f32> = (0..frame.area()).map(|_| rng.random_range(-1.0..1.0)).collect();
        let contrasts: Vec<[f32; 2]> = scores.iter().map(|_| [(); 2].map(|()| rng.random::<f32>().powi(2))).collect();
        let grid = |window: Rect| {
            let mut edges = window.of(&contrasts, frame.width).collect::<Vec<_>>().concat();
            edges.chunks_mut(window.width).for_each(|row| row[window.width - 1][0] = NO_EDGE);
            edges[window.area() - window.width..].iter_mut().for_each(|edges| edges[1] = NO_EDGE);
            backend.grid(window.into(), &backend.upload(edges.as_flattened())?, pairwise)
        };
        [16, 128].map(|side| tiled_cut(backend, frame, &scores, pairwise.strength(), &grid, side).unwrap())
    }

    #[test]
    fn tiles_give_exactly_the_cut_of_the_whole() {
        for seed in 0..300 {
            let [tiled, whole] = cuts(&Cpu, seed);
            assert!(tiled.labels == whole.labels && tiled.gap == 0.0, "seed {seed}");
        }
    }

    #[test]
    fn inexact_cuts_still_label_every_pixel() {
        let gpu = Gpu::new().unwrap();
        for seed in 0..8 {
            let ([tiled, _], [_, exact]) = (cuts(&gpu, seed), cuts(&Cpu, seed));
            let differ = tiled.labels.iter().zip(&exact.labels).filter(|(a, b)| a != b).count();
            assert!(tiled.labels.iter().all(|&label| label < UNKNOWN), "seed {seed}");
            assert!(100 * differ <= exact.labels.len() && tiled.gap < 0.5, "seed {seed}");
        }
    }
}
