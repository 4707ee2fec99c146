//! The minimum cut by a preconditioned primal-dual method, which bounds its own error.
//!
//! Labels are relaxed to the range 0–1, which for a cut loses nothing. Any flow within the edge weights bounds the best
//! score from above, and the gap to that bound is a sum of local terms. So each tile of the canvas can tell whether it
//! has more to do. A *round* is one dispatch, in which the unsettled tiles take many steps and the others rest.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::shaders::{CUT_LABELS, CUT_ROUND, EDGE_WEIGHTS};
use crate::Result;
use crate::backend::{Effort, Shape};
use crate::gpu::{Buffer, Gpu, Work};

/// `HALO` in `shaders/crf/cut_round.wgsl`. News from beyond it takes more steps than this to reach a tile.
const HALO: u32 = 8;

/// How far the steps of the early rounds are carried beyond their end.
const RELAXATION: f32 = 1.6;
/// From this round on, the neighbours of an unsettled tile work too.
const WAKING_ROUND: usize = 8;
/// Early rounds take more steps than the halo makes exact, which is several times as quick on real images but need not
/// converge. From this round on, they take the method's own steps.
const EXACT_ROUND: usize = 96;
const MAX_ROUNDS: usize = 2500;
/// The most rounds between two looks at the tiles.
const MAX_STRETCH: usize = 512;
/// A submission ends after the rounds on this many pixels, in case none of them rests.
const DISCRETE_SUBMISSION_PIXELS: usize = 1 << 25;
const SHARED_SUBMISSION_PIXELS: usize = 1 << 23;

impl Effort {
    /// The gap that is accepted, as a share of the weight of the edges that are cut.
    pub(super) fn tolerance(self) -> f32 {
        if matches!(self, Self::Close | Self::Bounded) { 1e-6 } else { 1e-4 }
    }

    fn first_rounds(self) -> usize {
        match self {
            Self::Rough => 8,
            Self::Normal => 24,
            Self::Close | Self::Bounded => 48,
        }
    }
}

/// `Tile` in `shaders/crf/include/tiles.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    home: u32,
    has_moved: u32,
    is_unsettled: u32,
    gap: f32,
}

/// `Parameters` in `shaders/crf/edge_weights.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Weighing {
    width: u32,
    is_weighed: u32,
}

/// `Parameters` in `shaders/crf/cut_labels.wgsl`, with which those of a round begin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Size {
    width: u32,
    height: u32,
}

/// `Parameters` in `shaders/crf/cut_round.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Round {
    size: Size,
    iterations: u32,
    relaxation: f32,
    tolerance: f32,
    is_first: u32,
    wakes_neighbours: u32,
}

pub struct TiledGrid {
    shape: Shape,
    /// The side of a tile.
    side: usize,
    weights: Buffer<f32>,
    relaxed: Buffer<f32>,
    right_flows: Buffer<f32>,
    down_flows: Buffer<f32>,
    /// As the last round left them, and room for the next round's.
    tiles: [Buffer<Tile>; 2],
    effort: Effort,
    /// The rounds of the present cut.
    rounds: usize,
    /// The gap of each row of tiles, once a cut is finished.
    gaps: Vec<f64>,
}

/// Enough that no tile of the next image has a tile of this one beside it.
pub fn rows_apart(gpu: &Gpu, height: usize) -> usize {
    let side = gpu.tuning().cut_tile as usize;
    (height.div_ceil(side) + 2) * side
}

impl TiledGrid {
    /// `edges` holds contrasts, or without pairwise weights, the weights of the edges themselves.
    pub fn new(gpu: &Gpu, shape: Shape, edges: &Buffer<f32>, pairwise: Option<&Buffer<f32>>) -> Result<Self> {
        let fours = shape.width.div_ceil(4) * shape.height;
        let [weights, relaxed, right_flows, down_flows] = gpu.scratches(8 * fours)?;
        let parameters = Weighing { width: shape.width as u32, is_weighed: pairwise.is_none().into() };
        gpu.run(EDGE_WEIGHTS, parameters, &[edges, pairwise.unwrap_or(edges), &weights], Work::each(fours, 64))?;
        let side = gpu.tuning().cut_tile as usize;
        let count = shape.width.div_ceil(side) * shape.height.div_ceil(side);
        let tiles = [gpu.zeroed(count)?, gpu.scratch(count)?];
        Ok(Self {
            shape,
            side,
            weights,
            relaxed,
            right_flows,
            down_flows,
            tiles,
            effort: Effort::Normal,
            rounds: 0,
            gaps: Vec::new(),
        })
    }

    pub fn start(&mut self, gpu: &Gpu, scores: &Buffer<f32>, effort: Effort) -> Result<Buffer<u8>> {
        self.effort = effort;
        self.rounds = 0;
        self.go_on(gpu, scores, effort.first_rounds())?;
        self.labels(gpu, scores)
    }

    /// A round in which no tile moves has measured every gap, and any further round would do nothing.
    pub fn finish(&mut self, gpu: &Gpu, scores: &Buffer<f32>) -> Result<Option<Buffer<u8>>> {
        let started = self.rounds;
        loop {
            let tiles = gpu.read(&self.tiles[0])?;
            if tiles.iter().all(|tile| tile.has_moved == 0) {
                let rows = tiles.chunks(self.shape.width.div_ceil(self.side));
                self.gaps = rows.map(|row| row.iter().map(|tile| f64::from(tile.gap)).sum()).collect();
                return (self.rounds > started).then(|| self.labels(gpu, scores)).transpose();
            }
            self.go_on(gpu, scores, self.rounds.min(MAX_STRETCH))?;
        }
    }

    pub fn gap(&self, rows: Range<usize>) -> f64 {
        self.gaps.iter().take(rows.end.div_ceil(self.side)).skip(rows.start / self.side).sum()
    }

    fn size(&self) -> Size {
        Size { width: self.shape.width as u32, height: self.shape.height as u32 }
    }

    fn go_on(&mut self, gpu: &Gpu, scores: &Buffer<f32>, rounds: usize) -> Result<()> {
        let most = if gpu.adapter().is_discrete() { DISCRETE_SUBMISSION_PIXELS } else { SHARED_SUBMISSION_PIXELS };
        for round in self.rounds..self.rounds + rounds {
            let (iterations, relaxation) = match round {
                ..EXACT_ROUND => (gpu.tuning().cut_iterations, RELAXATION),
                EXACT_ROUND..MAX_ROUNDS => (HALO, 1.0),
                _ => (0, 1.0),
            };
            let parameters = Round {
                size: self.size(),
                iterations,
                relaxation,
                tolerance: self.effort.tolerance(),
                is_first: (round == 0).into(),
                wakes_neighbours: (round >= WAKING_ROUND).into(),
            };
            let Self { weights, relaxed, right_flows, down_flows, tiles: [old, new], .. } = &*self;
            let buffers = [&**scores, weights, relaxed, right_flows, down_flows, old, new, &gpu.ledger];
            gpu.run(CUT_ROUND, parameters, &buffers, Work::each(old.len(), 2 * size_of::<Tile>()))?;
            self.tiles.reverse();
            if (round + 1).is_multiple_of(most.div_ceil(self.shape.pixels())) {
                gpu.submit()?;
            }
        }
        self.rounds += rounds;
        Ok(())
    }

    fn labels(&self, gpu: &Gpu, scores: &Buffer<f32>) -> Result<Buffer<u8>> {
        let (labels, work) = (gpu.scratch(self.shape.pixels())?, Work::each(self.shape.pixels().div_ceil(4), 20));
        gpu.run(CUT_LABELS, self.size(), &[scores, &self.relaxed, &self.tiles[0], &labels], work).map(|()| labels)
    }
}
