//! Scoring every pixel of a window.
//!
//! Interpolation and the first layer are both linear, so they commute. Applying the layer to each level's cells and
//! interpolating its few outputs gives the same scores for a fraction of the work, as most features are coarse.

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::Cpu;
use super::lanes::Lanes;
use super::matrix::{Cell, add_cell_products};
use super::sample::{around, mix};
use crate::backend::Window;
use crate::data::Rect;
use crate::model::Net;
use crate::model::plan::{DEPTH, Region};

/// Pixels are scored in patches whose work stays in cache.
const PATCH: usize = 64;

/// Maps that share their cells, and the rows of the first layer that read them, padded to whole vectors.
struct Level {
    maps: Vec<Region>,
    weights: Vec<f32>,
}

/// The finest comes first.
fn levels(net: &Net, maps: &[Region]) -> Vec<Level> {
    let (first, mut levels) = (net.layers()[0], Vec::<Level>::new());
    for (&map, weights) in maps.iter().zip(net.parameters().chunks(DEPTH * first.outputs)) {
        let is_alike = |level: &Level| (level.maps[0].level, level.maps[0].rect()) == (map.level, map.rect());
        let index = levels.iter().position(is_alike).unwrap_or_else(|| {
            levels.push(Level { maps: Vec::new(), weights: Vec::new() });
            levels.len() - 1
        });
        let level = &mut levels[index];
        level.maps.push(map);
        for row in weights.chunks(first.outputs) {
            level.weights.extend(row);
            level.weights.resize(level.weights.len().next_multiple_of(DEPTH), 0.0);
        }
    }
    levels
}

impl Level {
    /// Adds this level's share of the first layer at consecutive cells of a row.
    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, arena: &[Cell], [x, y]: [usize; 2], sums: &mut [f32]) {
        let inputs = self.maps.iter().map(|map| &arena[map.offset / DEPTH + y * map.width + x..]);
        add_cell_products(simd, inputs, 1, &self.weights, sums);
    }
}

/// A coarse level's share of the first layer, as a patch is worked through from the top.
struct Sweep<'a> {
    level: &'a Level,
    /// The patch, as counted from the level's corner.
    patch: Rect,
    /// The shares at the two rows of cells around the current row of pixels, interpolated to each column.
    lines: [Vec<f32>; 2],
    rows: [usize; 2],
    /// The weight of the second line.
    down: f32,
}

impl Sweep<'_> {
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, arena: &[Cell], y: usize, cells: &mut Vec<f32>) {
        let (map, patch) = (self.level.maps[0], self.patch);
        let (top, bottom, down) = around(patch.y + y, map.level, map.height);
        self.down = down;
        if self.rows[0] != top {
            self.lines.reverse();
            self.rows.reverse();
        }
        for (index, row) in [top, bottom].into_iter().enumerate() {
            if std::mem::replace(&mut self.rows[index], row) == row {
                continue;
            }
            let depth = self.lines[index].len() / patch.width;
            let first = around(patch.x, map.level, map.width).0;
            cells.clear();
            cells.resize((around(patch.x + patch.width - 1, map.level, map.width).1 + 1 - first) * depth, 0.0);
            self.level.project(simd, arena, [first, row], cells);
            for (x, line) in patch.columns().zip(self.lines[index].chunks_exact_mut(depth)) {
                let (left, right, across) = around(x, map.level, map.width);
                let left = cells[(left - first) * depth..].chunks_exact(S::F32_LANES);
                let right = cells[(right - first) * depth..].chunks_exact(S::F32_LANES);
                for ((line, left), right) in line.chunks_exact_mut(S::F32_LANES).zip(left).zip(right) {
                    mix(Lanes::load(simd, left), Lanes::load(simd, right), across).store(line);
                }
            }
        }
    }
}

/// The scores of a patch, row by row.
#[pulp::with_simd(score_patch = Arch::new())]
#[inline(always)]
fn score_patch_with<'a, S: Simd>(
    simd: S,
    net: &'a Net,
    levels: &'a [Level],
    arena: &'a [Cell],
    patch: Rect,
) -> Vec<f32> {
    let (first, (fine, coarse)) = (net.layers()[0], levels.split_first().expect("a map at full resolution"));
    let depth = first.outputs.next_multiple_of(DEPTH);
    let mut biases = net.parameters()[first.biases()].to_vec();
    biases.resize(depth, 0.0);
    let biases = biases.repeat(patch.width);
    let sweep = |level: &'a Level| Sweep {
        level,
        patch: level.maps[0].local(patch),
        lines: [biases.clone(), biases.clone()],
        rows: [usize::MAX; 2],
        down: 0.0,
    };
    let mut sweeps: Vec<_> = coarse.iter().map(sweep).collect();
    let (mut sums, mut spare, mut scores) = (Vec::new(), Vec::new(), Vec::with_capacity(patch.area()));
    for y in 0..patch.height {
        sums.clone_from(&biases);
        for sweep in &mut sweeps {
            sweep.advance(simd, arena, y, &mut spare);
            let lines = sweep.lines[0].chunks_exact(S::F32_LANES).zip(sweep.lines[1].chunks_exact(S::F32_LANES));
            for (sums, (upper, lower)) in sums.chunks_exact_mut(S::F32_LANES).zip(lines) {
                (Lanes::load(simd, sums) + mix(Lanes::load(simd, upper), Lanes::load(simd, lower), sweep.down))
                    .store(sums);
            }
        }
        let local = fine.maps[0].local(patch);
        fine.project(simd, arena, [local.x, local.y + y], &mut sums);
        finish(simd, net, [&mut sums, &mut spare], &mut scores);
    }
    scores
}

/// Takes the first layer's sums through the rest of the net, and appends the scores.
#[inline(always)]
fn finish<S: Simd>(simd: S, net: &Net, [sums, spare]: [&mut Vec<f32>; 2], scores: &mut Vec<f32>) {
    if net.layers().len() == 1 {
        scores.extend(sums.iter().step_by(DEPTH));
    }
    for layer in &net.layers()[1..] {
        let (weights, biases) = (&net.parameters()[layer.weights()], &net.parameters()[layer.biases()]);
        for sum in sums.iter_mut() {
            *sum = sum.max(0.0);
        }
        if layer.outputs == 1 {
            for row in sums.chunks_exact(layer.inputs) {
                let mut score = Lanes::splat(simd, 0.0);
                for (inputs, weights) in row.chunks_exact(S::F32_LANES).zip(weights.chunks_exact(S::F32_LANES)) {
                    score = Lanes::load(simd, inputs).mul_add(Lanes::load(simd, weights), score);
                }
                scores.push(score.sum() + biases[0]);
            }
            return;
        }
        spare.clear();
        (0..sums.len() / layer.inputs)
            .for_each(|_| biases.as_chunks::<DEPTH>().0.iter().for_each(|cell| spare.extend_from_slice(cell)));
        let (cells, stride) = (sums.as_chunks().0, layer.inputs / DEPTH);
        add_cell_products(simd, (0..stride).map(|first| &cells[first..]), stride, weights, spare);
        std::mem::swap(sums, spare);
    }
}

pub fn score_window(net: &Net, window: Window<'_, Cpu>, stride: usize, canvas: &mut [f32]) {
    let (rect, levels) = (window.rect, levels(net, &window.features.plan.maps));
    let patches: Vec<Rect> = rect.tiles(PATCH).collect();
    let arena = window.features.arena.as_chunks().0;
    let scores: Vec<_> = patches.par_iter().map(|&patch| score_patch(net, &levels, arena, patch)).collect();
    for (patch, scores) in patches.into_iter().zip(scores) {
        let rows = patch.relative_to(rect).of_mut(&mut canvas[window.top * stride..], stride);
        rows.zip(scores.chunks(patch.width)).for_each(|(row, scores)| row.copy_from_slice(scores));
    }
}
