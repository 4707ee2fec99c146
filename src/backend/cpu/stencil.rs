//! What the nonlinear feature kernels share: vector access to a neighbourhood, and the loop that fills a map.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::lanes::{Lanes, MOST_LANES};
use super::planes::{row, rows_of};
use crate::backend::plan::{DEPTH, Region};

/// Keeps divisions by a magnitude finite on flat ground. `SOFT` in `shaders/filters/include/step.wgsl`.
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
        let (mut values, mut spare) = ([0.0; DEPTH * MOST_LANES], [0.0; DEPTH * MOST_LANES]);
        let (values, spare) = (&mut values[..DEPTH * S::F32_LANES], &mut spare[..DEPTH * S::F32_LANES]);
        for (block, cells) in self.cells.as_chunks_mut::<DEPTH>().0.chunks_mut(S::F32_LANES).enumerate() {
            let features =
                self.stencil.features(Cells { simd, x: (block * S::F32_LANES) as isize, y: self.y as isize });
            for (feature, values) in features.iter().zip(values.chunks_exact_mut(S::F32_LANES)) {
                feature.store(values);
            }
            // Four perfect shuffles turn 16 features of each cell into cells of 16 features.
            for _ in 0..2 {
                shuffle(values, spare);
                shuffle(spare, values);
            }
            for (cell, values) in cells.iter_mut().zip(values.as_chunks().0) {
                *cell = *values;
            }
        }
    }
}

/// Interleaves the two halves of `from`.
#[inline(always)]
fn shuffle(from: &[f32], to: &mut [f32]) {
    let (first, second) = from.split_at(from.len() / 2);
    for ((pair, &first), &second) in to.as_chunks_mut().0.iter_mut().zip(first).zip(second) {
        *pair = [first, second];
    }
}
