//! Scoring every pixel of a window.
//!
//! Interpolation and the first layer are both linear, so they commute. Applying the layer to each level's cells and
//! interpolating its few outputs gives the same scores for a fraction of the work, as most features are coarse.

use std::borrow::Cow;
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
        let rows = |column: &usize| &net.weights[column * DEPTH * outputs..][..DEPTH * outputs];
        let weights = group.iter().map(|column| in_whole_cells(rows(column), outputs)).collect::<Vec<_>>().concat();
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

/// The scores of a patch, row by row. Within a row, they are in the order of the outputs.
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
    let biases = in_whole_cells(&net.weights[first.biases()], first.outputs).repeat(patch.width);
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
    for layer in &net.layers[1..] {
        let (weights, biases) = (&net.weights[layer.weights()], &net.weights[layer.biases()]);
        for sum in sums.iter_mut() {
            *sum = sum.max(0.0);
        }
        // A product with whole cells of columns would be wasted on one output.
        if let [bias] = biases {
            for row in sums.chunks_exact(layer.inputs) {
                let mut score = Lanes::splat(simd, 0.0);
                for (inputs, weights) in row.chunks_exact(S::F32_LANES).zip(weights.chunks_exact(S::F32_LANES)) {
                    score = Lanes::load(simd, inputs).mul_add(Lanes::load(simd, weights), score);
                }
                scores.push(score.sum() + bias);
            }
            return;
        }
        let (weights, biases) = (in_whole_cells(weights, layer.outputs), in_whole_cells(biases, layer.outputs));
        spare.clear();
        (0..sums.len() / layer.inputs)
            .for_each(|_| biases.as_chunks::<DEPTH>().0.iter().for_each(|cell| spare.extend_from_slice(cell)));
        let (cells, stride) = (sums.as_chunks().0, layer.inputs / DEPTH);
        add_cell_products(simd, (0..stride).map(|first| &cells[first..]), stride, &weights, spare);
        std::mem::swap(sums, spare);
    }
    let outputs = net.layers[net.layers.len() - 1].outputs;
    for output in 0..outputs {
        scores.extend(sums[output..].iter().step_by(outputs.next_multiple_of(DEPTH)));
    }
}

/// Rows of some width, each padded with zeros to whole cells.
fn in_whole_cells(rows: &[f32], width: usize) -> Cow<'_, [f32]> {
    if width.is_multiple_of(DEPTH) {
        return rows.into();
    }
    let mut padded = vec![0.0; rows.len() / width * width.next_multiple_of(DEPTH)];
    let pairs = padded.chunks_mut(width.next_multiple_of(DEPTH)).zip(rows.chunks(width));
    pairs.for_each(|(padded, row)| padded[..width].copy_from_slice(row));
    padded.into()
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
                    row.copy_from_slice(&scores[output * patch.width..][..patch.width]);
                }
            }
        }
    });
    planes.into_inner().unwrap_or_else(PoisonError::into_inner)
}
