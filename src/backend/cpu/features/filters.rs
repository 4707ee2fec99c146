//! The nonlinear filters. `docs/model.md` says what each output is.

use pulp::Simd;

use super::stencil::{Cells, Padded, SOFT, Stencil, compress};
use crate::backend::cpu::lanes::Lanes;
use crate::backend::plan::{DEPTH, Step};

struct Responses {
    sharp: Padded<1, 0>,
    smooth: Padded<3, 1>,
}

pub fn responses(step: &Step, arena: &[f32], target: &mut [f32]) {
    Responses { sharp: Padded::new(arena, step.source), smooth: Padded::new(arena, step.smooth) }
        .fill(target, step.target);
}

impl Stencil for Responses {
    #[inline(always)]
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH] {
        let smooth = &self.smooth;
        let centre = cells.at(smooth, 0, 0, 0);
        let (left, right) = (cells.at(smooth, 0, -1, 0), cells.at(smooth, 0, 1, 0));
        let (above, below) = (cells.at(smooth, 0, 0, -1), cells.at(smooth, 0, 0, 1));
        let (gx, gy) = (right - left, below - above);
        let slope = (gx.squared() + gy.squared()).sqrt();
        let per_slope = ((slope + SOFT) * (slope + SOFT).sqrt()).recip();
        let mut colour_slope = cells.splat(0.0);
        for plane in 1..3 {
            colour_slope += (cells.at(smooth, plane, 1, 0) - cells.at(smooth, plane, -1, 0)).squared();
            colour_slope += (cells.at(smooth, plane, 0, 1) - cells.at(smooth, plane, 0, -1)).squared();
        }
        let (xx, yy) = (left + right - centre * 2.0, above + below - centre * 2.0);
        let falling = cells.at(smooth, 0, 1, 1) + cells.at(smooth, 0, -1, -1);
        let xy = (falling - cells.at(smooth, 0, 1, -1) - cells.at(smooth, 0, -1, 1)) * 0.5;
        let spread = ((xx - yy).squared() + xy.squared()).sqrt();
        let per_spread = (spread + SOFT).sqrt().recip();
        let detail = compress(cells.at(&self.sharp, 0, 0, 0) - centre);
        [
            centre,
            compress(cells.at(smooth, 1, 0, 0)),
            compress(cells.at(smooth, 2, 0, 0)),
            detail,
            detail.abs(),
            compress(gx),
            compress(gy),
            compress(slope),
            compress(colour_slope.sqrt()),
            (gx.squared() - gy.squared()) * per_slope,
            gx * gy * 2.0 * per_slope,
            compress(xx + yy + spread),
            compress(xx + yy - spread),
            compress(spread),
            (xx - yy) * per_spread,
            xy * per_spread,
        ]
    }
}

/// The far end of each line, about 22.5° apart. `ENDS` in `shaders/filters/lines.wgsl`.
const ENDS: [[isize; 2]; 8] = [[7, 0], [7, 3], [7, 7], [3, 7], [0, 7], [-3, 7], [-7, 7], [-7, 3]];
const LONG: usize = 7;
const SHORT: usize = 3;

struct Lines {
    sharp: Padded<1, SHORT>,
    smooth: Padded<1, LONG>,
}

pub fn lines(step: &Step, arena: &[f32], target: &mut [f32]) {
    Lines { sharp: Padded::new(arena, step.source), smooth: Padded::new(arena, step.smooth) }.fill(target, step.target);
}

/// The mean brightness along a line, `REACH` cells each way.
#[inline(always)]
fn line_mean<S: Simd, const REACH: usize>(cells: Cells<S>, plane: &Padded<1, REACH>, end: [isize; 2]) -> Lanes<S> {
    let mut sum = cells.at(plane, 0, 0, 0);
    for distance in 1..REACH + 1 {
        let along = |end: isize| end.signum() * ((2 * end.unsigned_abs() * distance + LONG) / (2 * LONG)) as isize;
        let (dx, dy) = (along(end[0]), along(end[1]));
        sum += cells.at(plane, 0, dx, dy) + cells.at(plane, 0, -dx, -dy);
    }
    sum * ((2 * REACH + 1) as f32).recip()
}

impl Lines {
    #[inline(always)]
    fn of_length<S: Simd, const REACH: usize>(&self, cells: Cells<S>, plane: &Padded<1, REACH>, out: &mut [Lanes<S>]) {
        // Written out, so that every offset is a constant.
        let means = [
            line_mean(cells, plane, ENDS[0]),
            line_mean(cells, plane, ENDS[1]),
            line_mean(cells, plane, ENDS[2]),
            line_mean(cells, plane, ENDS[3]),
            line_mean(cells, plane, ENDS[4]),
            line_mean(cells, plane, ENDS[5]),
            line_mean(cells, plane, ENDS[6]),
            line_mean(cells, plane, ENDS[7]),
        ];
        let (mut low, mut high, mut sum) = (means[0], means[0], cells.splat(0.0));
        for mean in means {
            (low, high, sum) = (low.min(mean), high.max(mean), sum + mean);
        }
        let mean = sum * 0.125;
        out[0] = compress(mean - low);
        out[1] = compress(high - mean);
        out[2] = compress(mean - cells.at(&self.smooth, 0, 0, 0));
        out[3] = compress(high + low - mean * 2.0);
        for direction in 0..4 {
            out[4 + direction] = compress(means[2 * direction] - mean);
        }
    }
}

impl Stencil for Lines {
    #[inline(always)]
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH] {
        let mut out = [cells.splat(0.0); DEPTH];
        self.of_length(cells, &self.sharp, &mut out[..8]);
        self.of_length(cells, &self.smooth, &mut out[8..]);
        out
    }
}

/// `COMPASS`, `DISTANCES` and `FADE` in `shaders/filters/rays.wgsl`.
const COMPASS: [[isize; 2]; 8] = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
const DISTANCES: [isize; 6] = [1, 2, 3, 5, 7, 10];
const FADE: f32 = 2.0;

struct Rays(Padded<3, { DISTANCES[5] as usize }>);

pub fn rays(step: &Step, arena: &[f32], target: &mut [f32]) {
    Rays(Padded::new(arena, step.source)).fill(target, step.target);
}

impl Stencil for Rays {
    #[inline(always)]
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH] {
        let own = [cells.at(&self.0, 0, 0, 0), cells.at(&self.0, 1, 0, 0), cells.at(&self.0, 2, 0, 0)];
        let mut out = [cells.splat(0.0); DEPTH];
        for (direction, [dx, dy]) in COMPASS.into_iter().enumerate() {
            let mut most = cells.splat(0.0);
            for (index, distance) in DISTANCES.into_iter().enumerate() {
                let mut difference = cells.splat(0.0);
                for (plane, own) in (0..).zip(own) {
                    difference += (cells.at(&self.0, plane, dx * distance, dy * distance) - own).squared();
                }
                most = most.max(difference);
                out[direction + 8 * (index / 3)] += most.mul_add(FADE, 1.0).recip();
            }
        }
        out
    }
}
