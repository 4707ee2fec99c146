//! Scoring every pixel of a window.
//!
//! Interpolation and the first layer are both linear, so they commute. Applying the layer to each level's cells and
//! interpolating its few outputs gives the same scores for a fraction of the work, as most features are coarse.

use ndarray::{Array2, ArrayView2, Axis, s};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::Cpu;
use super::lanes::Lanes;
use super::sample::{around, mix};
use super::unary::dense_layer;
use crate::backend::Window;
use crate::data::Rect;
use crate::model::Net;
use crate::model::plan::{DEPTH, Region};

/// Pixels are scored in tiles whose work stays in cache.
const TILE_WIDTH: usize = 64;
const TILE_HEIGHT: usize = 32;

/// Maps that share their cells, and the rows of the first layer that read them, padded to whole vectors.
struct Level {
    maps: Vec<Region>,
    weights: Array2<f32>,
}

fn levels(net: &Net, maps: &[Region]) -> Vec<Level> {
    let first = net.layers()[0];
    let cells = |map: &Region| (map.level, map.rect());
    let level = |like: &Region| {
        let (indices, maps): (Vec<usize>, Vec<Region>) = maps
            .iter()
            .enumerate()
            .filter(|(_, map)| cells(map) == cells(like))
            .map(|(index, map)| (index, *map))
            .unzip();
        let rows: Vec<usize> = indices.iter().flat_map(|index| index * DEPTH..(index + 1) * DEPTH).collect();
        let mut weights = Array2::zeros((rows.len(), first.outputs.next_multiple_of(DEPTH)));
        weights.slice_mut(s![.., ..first.outputs]).assign(&net.weights(&first).select(Axis(0), &rows));
        Level { maps, weights }
    };
    let is_first = |(index, map): &(usize, &Region)| !maps[..*index].iter().any(|earlier| cells(earlier) == cells(map));
    maps.iter().enumerate().filter(is_first).map(|(_, map)| level(map)).collect()
}

impl Level {
    /// Adds this level's share of the first layer to `sums`, which has a row for each pixel of the tile.
    fn add_to(&self, arena: &[f32], tile: Rect, sums: &mut [f32]) {
        let (map, tile) = (self.maps[0], self.maps[0].local(tile));
        let span = |start: usize, len: usize, cells: usize| {
            around(start, map.level, cells).0..around(start + len - 1, map.level, cells).1 + 1
        };
        let (columns, rows) = (span(tile.x, tile.width, map.width), span(tile.y, tile.height, map.height));
        let mut table: Vec<[f32; DEPTH]> = Vec::with_capacity(rows.len() * columns.len() * self.maps.len());
        let cells = arena.as_chunks::<DEPTH>().0;
        for cell in rows.clone().flat_map(|row| columns.clone().map(move |column| row * map.width + column)) {
            table.extend(self.maps.iter().map(|map| cells[map.offset / DEPTH + cell]));
        }
        let table = ArrayView2::from_shape((rows.len() * columns.len(), self.weights.nrows()), table.as_flattened())
            .expect("whole rows");
        let projected = table.dot(&self.weights);
        let cells = Rect::spanning(columns, rows);
        Arch::new().dispatch(Spread { projected: projected.as_slice().expect("a new array"), cells, map, tile, sums });
    }
}

/// Interpolates the values of some cells to the pixels of a tile, and adds them.
struct Spread<'a> {
    projected: &'a [f32],
    cells: Rect,
    map: Region,
    tile: Rect,
    sums: &'a mut [f32],
}

impl WithSimd for Spread<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { projected, cells, map, tile, sums } = self;
        let depth = sums.len() / tile.area();
        let columns: Vec<_> = (tile.x..tile.x + tile.width).map(|x| around(x, map.level, map.width)).collect();
        let mut line = vec![0.0; cells.width * depth];
        for (y, sums) in (tile.y..).zip(sums.chunks_exact_mut(tile.width * depth)) {
            let (top, bottom, down) = around(y, map.level, map.height);
            let [upper, lower] =
                [top, bottom].map(|row| projected[(row - cells.y) * line.len()..].chunks_exact(S::F32_LANES));
            for ((line, upper), lower) in line.chunks_exact_mut(S::F32_LANES).zip(upper).zip(lower) {
                mix(Lanes::load(simd, upper), Lanes::load(simd, lower), down).store(line);
            }
            for (sums, &(left, right, across)) in sums.chunks_exact_mut(depth).zip(&columns) {
                let [left, right] =
                    [left, right].map(|column| line[(column - cells.x) * depth..].chunks_exact(S::F32_LANES));
                for ((sums, left), right) in sums.chunks_exact_mut(S::F32_LANES).zip(left).zip(right) {
                    (Lanes::load(simd, sums) + mix(Lanes::load(simd, left), Lanes::load(simd, right), across))
                        .store(sums);
                }
            }
        }
    }
}

fn score_tile(net: &Net, levels: &[Level], arena: &[f32], tile: Rect) -> Array2<f32> {
    let (first, depth) = (net.layers()[0], levels[0].weights.ncols());
    let mut biases = net.parameters()[first.biases()].to_vec();
    biases.resize(depth, 0.0);
    let mut sums = biases.repeat(tile.area());
    levels.iter().for_each(|level| level.add_to(arena, tile, &mut sums));
    let mut output = Array2::from_shape_vec((tile.area(), depth), sums).expect("whole rows");
    if first.outputs > 1 {
        output.mapv_inplace(|value| value.max(0.0));
    }
    net.layers()[1..].iter().fold(output, |input, layer| dense_layer(net, layer, input.view()))
}

pub fn score_window(net: &Net, window: Window<'_, Cpu>, stride: usize, canvas: &mut [f32]) {
    let (rect, levels) = (window.rect, levels(net, &window.features.plan.maps));
    let bands = canvas[window.top * stride..][..rect.height * stride].par_chunks_mut(TILE_HEIGHT * stride);
    bands.enumerate().for_each(|(band, canvas)| {
        for left in (0..rect.width).step_by(TILE_WIDTH) {
            let width = TILE_WIDTH.min(rect.width - left);
            let tile = Rect { x: rect.x + left, y: rect.y + band * TILE_HEIGHT, width, height: canvas.len() / stride };
            let scores = score_tile(net, &levels, &window.features.arena, tile);
            let slots = canvas.chunks_mut(stride).flat_map(|row| &mut row[left..left + width]);
            slots.zip(scores.column(0)).for_each(|(slot, score)| *slot = *score);
        }
    });
}
