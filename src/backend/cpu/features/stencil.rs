//! What the nonlinear feature kernels share: vector access to a neighbourhood, and the loop that fills a map.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::planes::{row, rows_of};
use crate::backend::cpu::lanes::{Lanes, MAX_LANES};
use crate::backend::cpu::scratch::Scratch;
use crate::backend::plan::{DEPTH, Region};

/// Keeps divisions by a magnitude finite on flat ground. `SOFT` in `shaders/filters/include/step.wgsl`.
pub const SOFT: f32 = 0.02;

/// Linear near zero and a square root beyond, so that faint and strong structure both register.
#[inline(always)]
pub fn compress<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value / (value.abs() + SOFT).sqrt()
}

/// The cells in a row of a strip, and its floats with the margins.
const STRIP: usize = 128;
const STRIDE: usize = STRIP + 2 * MAX_LANES;

/// A copy of some planes whose edge repeats into a margin, so that vector loads need no special case.
///
/// It lies in upright strips of one width, with a row of each plane in turn. So each neighbour of a cell is a constant
/// distance away, and one check of the bounds serves them all.
pub struct Padded<const PLANES: usize, const MARGIN: usize> {
    values: Scratch,
    strip_len: usize,
}

impl<const PLANES: usize, const MARGIN: usize> Padded<PLANES, MARGIN> {
    pub fn new(arena: &[f32], region: Region) -> Self {
        let strip_len = (region.height + 2 * MARGIN) * PLANES * STRIDE;
        let mut values = Scratch::new(region.width.div_ceil(STRIP) * strip_len);
        for (strip, left) in values.chunks_mut(strip_len).zip((0..).step_by(STRIP)) {
            let columns = usize::saturating_sub(left, MARGIN)..region.width.min(left + STRIP + MARGIN);
            let before = columns.start + MARGIN - left;
            for (index, line) in strip.chunks_exact_mut(STRIDE).enumerate() {
                let source =
                    &row(arena, region, index % PLANES, (index / PLANES) as isize - MARGIN as isize)[columns.clone()];
                line[..before].fill(source[0]);
                line[before..][..source.len()].copy_from_slice(source);
                line[before + source.len()..].fill(source[source.len() - 1]);
            }
        }
        Self { values, strip_len }
    }
}

/// A vector of cells, from `(x, y)` rightward.
#[derive(Clone, Copy)]
pub struct Cells<S: Simd> {
    pub simd: S,
    pub x: usize,
    pub y: usize,
}

impl<S: Simd> Cells<S> {
    /// The values of one plane at an offset from these cells.
    #[inline(always)]
    pub fn at<const PLANES: usize, const MARGIN: usize>(
        self,
        planes: &Padded<PLANES, MARGIN>,
        plane: usize,
        dx: isize,
        dy: isize,
    ) -> Lanes<S> {
        let place = |x: usize, y: usize| y * PLANES * STRIDE + x;
        let corner = self.x / STRIP * planes.strip_len + place(self.x % STRIP, self.y);
        let around = &planes.values[corner..][..place(2 * MARGIN + S::F32_LANES, 2 * MARGIN) + (PLANES - 1) * STRIDE];
        let offset = place(MARGIN.wrapping_add_signed(dx), MARGIN.wrapping_add_signed(dy));
        Lanes::load(self.simd, &around[offset + plane * STRIDE..])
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
        let (mut values, mut spare) = ([0.0; DEPTH * MAX_LANES], [0.0; DEPTH * MAX_LANES]);
        let (values, spare) = (&mut values[..DEPTH * S::F32_LANES], &mut spare[..DEPTH * S::F32_LANES]);
        for (block, cells) in self.cells.as_chunks_mut::<DEPTH>().0.chunks_mut(S::F32_LANES).enumerate() {
            let features = self.stencil.features(Cells { simd, x: block * S::F32_LANES, y: self.y });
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
