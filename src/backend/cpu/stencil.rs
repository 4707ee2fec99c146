//! What the nonlinear feature kernels share: vector access to a neighbourhood, and the loop that fills a map.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::lanes::{Lanes, MOST_LANES};
use super::planes::{row, rows_of};
use crate::model::plan::{DEPTH, Region};

/// Keeps divisions by a magnitude finite on flat ground. `SOFT` in `shaders/include/arena.wgsl`.
pub const SOFT: f32 = 0.02;

/// Linear near zero and a square root beyond, so that faint and strong structure both register.
#[inline(always)]
pub fn compress<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value / (value.abs() + SOFT).sqrt()
}

/// A copy of some planes whose edge repeats into a margin, so that vector loads need no special case.
pub struct Padded {
    values: Vec<f32>,
    margin: isize,
    stride: isize,
    rows: isize,
}

impl Padded {
    pub fn new(arena: &[f32], region: Region, planes: usize, margin: usize) -> Self {
        let (stride, rows) = (region.width + 2 * margin + MOST_LANES, region.height + 2 * margin);
        let mut values = Vec::with_capacity(planes * rows * stride);
        for index in 0..planes * rows {
            let source = row(arena, region, index / rows, (index % rows) as isize - margin as isize);
            values.resize(values.len() + margin, source[0]);
            values.extend_from_slice(source);
            values.resize((index + 1) * stride, source[region.width - 1]);
        }
        Self { values, margin: margin as isize, stride: stride as isize, rows: rows as isize }
    }
}

/// A vector of cells, from `(x, y)` rightward.
#[derive(Clone, Copy)]
pub struct Cells<S: Simd> {
    pub simd: S,
    pub x: isize,
    pub y: isize,
}

impl<S: Simd> Cells<S> {
    /// The values of one plane at an offset from these cells.
    #[inline(always)]
    pub fn at(self, planes: &Padded, plane: isize, dx: isize, dy: isize) -> Lanes<S> {
        let row = plane * planes.rows + self.y + dy + planes.margin;
        Lanes::load(self.simd, &planes.values[(row * planes.stride + self.x + dx + planes.margin) as usize..])
    }

    #[inline(always)]
    pub fn splat(self, value: f32) -> Lanes<S> {
        Lanes::splat(self.simd, value)
    }
}

/// A kernel that gives every feature of a map's cells.
pub trait Stencil: Sync + Sized {
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH];

    fn fill(&self, target: &mut [f32], map: Region) {
        rows_of(target, map).for_each(|(y, cells)| Arch::new().dispatch(Row { stencil: self, y, cells }));
    }
}

struct Row<'a, K> {
    stencil: &'a K,
    y: usize,
    cells: &'a mut [f32],
}

impl<K: Stencil> WithSimd for Row<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut by_feature = [[0.0; MOST_LANES]; DEPTH];
        for (block, cells) in self.cells.as_chunks_mut::<DEPTH>().0.chunks_mut(S::F32_LANES).enumerate() {
            let features =
                self.stencil.features(Cells { simd, x: (block * S::F32_LANES) as isize, y: self.y as isize });
            for (feature, values) in features.iter().zip(&mut by_feature) {
                feature.store(values);
            }
            for (lane, cell) in cells.iter_mut().enumerate() {
                for (slot, values) in cell.iter_mut().zip(&by_feature) {
                    *slot = values[lane % MOST_LANES];
                }
            }
        }
    }
}
