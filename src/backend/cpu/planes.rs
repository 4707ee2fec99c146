//! The linear feature kernels. Beyond the border, the edge repeats.

use rayon::prelude::*;

use crate::model::plan::{DEPTH, Region, Step};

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
    for (channel, plane) in arena[step.source.range()].chunks(step.source.pixels()).enumerate() {
        target.chunks_exact_mut(DEPTH).zip(plane).for_each(|(cell, &value)| cell[channel] = value);
    }
}

pub fn opponent(step: &Step, arena: &[f32], target: &mut [f32]) {
    const MIXES: [[f32; 3]; 3] = [[0.25, 0.5, 0.25], [2.0, -2.0, 0.0], [-1.0, -1.0, 2.0]];
    let source = step.source;
    rows_of(target, step.target).for_each(|(index, out)| {
        let [red, green, blue] =
            [0, 1, 2].map(|plane| row(arena, source, plane.min(source.planes - 1), (index % source.height) as isize));
        let mix = MIXES[index / source.height];
        for (((slot, red), green), blue) in out.iter_mut().zip(red).zip(green).zip(blue) {
            *slot = mix[0] * red + mix[1] * green + mix[2] * blue;
        }
    });
}

pub fn smooth(step: &Step, arena: &[f32], target: &mut [f32]) {
    convolve::<5, 1, 1>(step, arena, target, [1.0, 4.0, 6.0, 4.0, 1.0].map(|tap| tap / 16.0));
}

pub fn reduce(step: &Step, arena: &[f32], target: &mut [f32]) {
    let taps = [1.0, 3.0, 3.0, 1.0].map(|tap| tap / 8.0);
    if step.source.depth == 1 {
        convolve::<4, 2, 1>(step, arena, target, taps)
    } else {
        convolve::<4, 2, DEPTH>(step, arena, target, taps)
    }
}

/// A separable filter, down and then across, that keeps every `STRIDE`-th cell of `CELL` floats.
fn convolve<const TAPS: usize, const STRIDE: usize, const CELL: usize>(
    step: &Step,
    arena: &[f32],
    target: &mut [f32],
    taps: [f32; TAPS],
) {
    let (source, height, before) = (step.source, step.target.height, (TAPS - 1) / 2);
    let scratch = || vec![[0.0; CELL]; source.width + TAPS];
    rows_of(target, step.target).for_each_init(scratch, |line, (index, out)| {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                let inner = line[before..][..source.width].as_flattened_mut();
                inner.fill(0.0);
                for (dy, tap) in taps.iter().enumerate() {
                    let y = (index % height * STRIDE + dy) as isize - before as isize;
                    for (sum, value) in inner.iter_mut().zip(row(arena, source, index / height, y)) {
                        *sum += tap * value;
                    }
                }
                let (first, last) = (line[before], line[before + source.width - 1]);
                line[..before].fill(first);
                line[before + source.width..].fill(last);
                for (x, cell) in out.as_chunks_mut::<CELL>().0.iter_mut().enumerate() {
                    let mut sums = [0.0; CELL];
                    for (tap, values) in taps.iter().zip(&line[x * STRIDE..][..TAPS]) {
                        for (sum, value) in sums.iter_mut().zip(values) {
                            *sum += tap * value;
                        }
                    }
                    *cell = sums;
                }
            },
        );
    });
}
