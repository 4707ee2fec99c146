//! The linear feature kernels. Beyond the border, the edge repeats.

use pulp::{Arch, Simd};
use rayon::prelude::*;

use crate::backend::cpu::lanes::Lanes;
use crate::backend::plan::{DEPTH, Region, Step};

/// The fewest cells worth a task of their own.
const TASK_CELLS: usize = 4096;

pub fn rows_of(target: &mut [f32], region: Region) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
    target.par_chunks_mut(region.width * region.depth).enumerate().with_min_len(TASK_CELLS.div_ceil(region.width))
}

/// Row `y` of a plane, or the nearest row that exists.
#[inline(always)]
pub fn row(arena: &[f32], region: Region, plane: usize, y: isize) -> &[f32] {
    let (len, y) = (region.width * region.depth, y.clamp(0, region.height as isize - 1) as usize);
    &arena[region.offset + (plane * region.height + y) * len..][..len]
}

pub fn interleave(step: &Step, arena: &[f32], target: &mut [f32]) {
    target.fill(0.0);
    for (channel, plane) in arena[step.source.range()].chunks(step.source.pixels()).enumerate() {
        target.chunks_exact_mut(DEPTH).zip(plane).for_each(|(cell, &value)| cell[channel] = value);
    }
}

pub fn opponent(brightness: [f32; 3], step: &Step, arena: &[f32], target: &mut [f32]) {
    let mixes = [brightness, [2.0, -2.0, 0.0], [-1.0, -1.0, 2.0]];
    let source = step.source;
    rows_of(target, step.target).for_each(|(index, out)| {
        let [red, green, blue] =
            [0, 1, 2].map(|plane| row(arena, source, plane.min(source.planes - 1), (index % source.height) as isize));
        let mix = mixes[index / source.height];
        for (((slot, red), green), blue) in out.iter_mut().zip(red).zip(green).zip(blue) {
            *slot = mix[0] * red + mix[1] * green + mix[2] * blue;
        }
    });
}

pub fn smooth(step: &Step, arena: &[f32], target: &mut [f32]) {
    let scratch = || vec![0.0; step.source.width + 4];
    rows_of(target, step.target).for_each_init(scratch, |line, (index, out)| {
        let (plane, y) = (index / step.source.height, (index % step.source.height) as isize);
        smooth_row([-2, -1, 0, 1, 2].map(|dy| row(arena, step.source, plane, y + dy)), line, out);
    });
}

#[pulp::with_simd(smooth_row = Arch::new())]
#[inline(always)]
fn smooth_row_with<'a, S: Simd>(_simd: S, rows: [&'a [f32]; 5], line: &'a mut [f32], out: &'a mut [f32]) {
    const TAPS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];
    let width = out.len();
    weighted_sum(rows, TAPS, &mut line[2..][..width]);
    (line[0], line[1], line[width + 2], line[width + 3]) = (line[2], line[2], line[width + 1], line[width + 1]);
    weighted_sum([&line[..], &line[1..], &line[2..], &line[3..], &line[4..]], TAPS, out);
}

/// Halves a map.
pub fn reduce(step: &Step, arena: &[f32], target: &mut [f32]) {
    let scratch = || vec![0.0; step.source.width * DEPTH];
    rows_of(target, step.target).for_each_init(scratch, |line, (y, out)| {
        reduce_row([-1, 0, 1, 2].map(|dy| row(arena, step.source, 0, 2 * y as isize + dy)), line, out);
    });
}

#[pulp::with_simd(reduce_row = Arch::new())]
#[inline(always)]
fn reduce_row_with<'a, S: Simd>(simd: S, rows: [&'a [f32]; 4], line: &'a mut [f32], out: &'a mut [f32]) {
    weighted_sum(rows, [0.125, 0.375, 0.375, 0.125], line);
    let cells = line.as_chunks::<DEPTH>().0;
    for (x, cell) in out.as_chunks_mut::<DEPTH>().0.iter_mut().enumerate() {
        let at = |offset: usize| &cells[(2 * x + offset).saturating_sub(1).min(cells.len() - 1)];
        for first in (0..DEPTH).step_by(S::F32_LANES) {
            let near = Lanes::load(simd, &at(1)[first..]) + Lanes::load(simd, &at(2)[first..]);
            let far = Lanes::load(simd, &at(0)[first..]) + Lanes::load(simd, &at(3)[first..]);
            near.mul_add(0.375, far * 0.125).store(&mut cell[first..]);
        }
    }
}

#[inline(always)]
fn weighted_sum<const TAPS: usize>(mut rows: [&[f32]; TAPS], taps: [f32; TAPS], out: &mut [f32]) {
    for row in &mut rows {
        *row = &row[..out.len()];
    }
    for (index, slot) in out.iter_mut().enumerate() {
        let mut sum = 0.0;
        for tap in 0..TAPS {
            sum += taps[tap] * rows[tap][index];
        }
        *slot = sum;
    }
}
