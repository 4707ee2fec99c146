//! Scoring every pixel of a window.
//!
//! Interpolation and the first layer are both linear, so they commute. Applying the layer to each level's cells and
//! interpolating its few outputs gives the same scores for a fraction of the work, as most features are coarse.

use std::sync::{Mutex, PoisonError};

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::Cpu;
use super::features::maps::each_tile;
use super::features::sample::mix;
use super::lanes::Lanes;
use super::matrix::{Cell, add_cell_products};
use super::perceptron::Folded;
use crate::backend::plan::{DEPTH, Plan, Region, around};
use crate::backend::{Canvas, Perceptron};
use crate::data::Rect;
use crate::parallel::lock;

/// Pixels are scored in patches whose work stays in cache. They are wide, since long rows of a map are read faster.
const PATCH: [usize; 2] = [256, 64];

/// Maps that share their cells, and the rows of the first layer that read them, padded to whole vectors.
struct Level {
    maps: Vec<Region>,
    weights: Vec<f32>,
}

/// The finest comes first.
fn levels(net: &Folded<'_>, plan: &Plan) -> Vec<Level> {
    let outputs = net.layers[0].outputs;
    let of_group = |group: Vec<usize>| {
        let mut weights = Vec::new();
        for row in group.iter().flat_map(|column| net.weights[column * DEPTH * outputs..].chunks(outputs).take(DEPTH)) {
            weights.extend(row);
            weights.resize(weights.len().next_multiple_of(DEPTH), 0.0);
        }
        Level { maps: group.iter().map(|&column| plan.maps[column]).collect(), weights }
    };
    plan.map_groups().into_iter().map(of_group).collect()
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

/// The scores of a patch, row by row, with those of a pixel side by side.
#[pulp::with_simd(score_patch = Arch::new())]
#[inline(always)]
fn score_patch_with<'a, S: Simd>(
    simd: S,
    net: &'a Folded<'a>,
    levels: &'a [Level],
    arena: &'a [Cell],
    patch: Rect,
) -> Vec<f32> {
    let (first, (fine, coarse)) = (net.layers[0], levels.split_first().expect("a map at full resolution"));
    let depth = first.outputs.next_multiple_of(DEPTH);
    let mut biases = net.weights[first.biases()].to_vec();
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
fn finish<S: Simd>(simd: S, net: &Folded<'_>, [sums, spare]: [&mut Vec<f32>; 2], scores: &mut Vec<f32>) {
    if net.layers.len() == 1 {
        let outputs = net.layers[0].outputs;
        sums.chunks(outputs.next_multiple_of(DEPTH)).for_each(|row| scores.extend(&row[..outputs]));
    }
    for (index, layer) in net.layers.iter().enumerate().skip(1) {
        let (weights, biases) = (&net.weights[layer.weights()], &net.weights[layer.biases()]);
        for sum in sums.iter_mut() {
            *sum = sum.max(0.0);
        }
        if index + 1 == net.layers.len() {
            // The weights of one output after another.
            spare.clear();
            spare.extend((0..layer.outputs).flat_map(|output| weights[output..].iter().step_by(layer.outputs)));
            for row in sums.chunks_exact(layer.inputs) {
                for (weights, bias) in spare.chunks_exact(layer.inputs).zip(biases) {
                    let mut score = Lanes::splat(simd, 0.0);
                    for (inputs, weights) in row.chunks_exact(S::F32_LANES).zip(weights.chunks_exact(S::F32_LANES)) {
                        score = Lanes::load(simd, inputs).mul_add(Lanes::load(simd, weights), score);
                    }
                    scores.push(score.sum() + bias);
                }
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

pub fn forward_canvas(net: Perceptron<'_, Cpu>, canvas: &Canvas<'_, Cpu>) -> Vec<f32> {
    let (folded, shape, outputs) = (Folded::new(net), canvas.shape, net.outputs());
    let planes = Mutex::new(vec![0.0; outputs * shape.pixels()]);
    each_tile(&canvas.windows).for_each(|window| {
        let (levels, patches) =
            (levels(&folded, &window.features.plan), window.rect.tiles_of(PATCH).collect::<Vec<_>>());
        let scores: Vec<_> = window.features.with_maps(|maps| {
            patches.par_iter().map(|&patch| score_patch(&folded, &levels, maps.as_chunks().0, patch)).collect()
        });
        let mut planes = lock(&planes);
        for (patch, scores) in patches.into_iter().zip(scores) {
            for (output, plane) in planes.chunks_mut(shape.pixels()).enumerate() {
                let rows = patch.relative_to(window.piece).of_mut(&mut plane[window.top * shape.width..], shape.width);
                for (row, scores) in rows.zip(scores.chunks(patch.width * outputs)) {
                    row.iter_mut()
                        .zip(scores[output..].iter().step_by(outputs))
                        .for_each(|(slot, score)| *slot = *score);
                }
            }
        }
    });
    planes.into_inner().unwrap_or_else(PoisonError::into_inner)
}
