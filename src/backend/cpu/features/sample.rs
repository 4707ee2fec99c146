//! Feature vectors of single pixels, interpolated from the maps.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::maps::each_tile;
use crate::backend::canvas::picks_beside;
use crate::backend::cpu::Cpu;
use crate::backend::cpu::lanes::Lanes;
use crate::backend::plan::{DEPTH, Region, around};
use crate::backend::{Canvas, Pick, Window};

/// Fills a row with the feature vector of each of some pixels of a canvas, which lie in a window.
pub fn sample<'a>(
    window: &Window<'_, Cpu>,
    maps: &[f32],
    stride: usize,
    rows: impl Iterator<Item = (usize, &'a mut [f32])>,
) {
    let (place, rect) = (window.place(), window.rect);
    let in_image = |pixel: usize| [rect.x + pixel % stride - place.x, rect.y + pixel / stride - place.y];
    let rows = rows.map(|(pixel, row)| (in_image(pixel), row)).collect();
    Arch::new().dispatch(Sample { regions: &window.features.plan.maps, maps, rows });
}

struct Sample<'a, 'b> {
    regions: &'a [Region],
    maps: &'a [f32],
    rows: Vec<([usize; 2], &'b mut [f32])>,
}

impl WithSimd for Sample<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for ([x, y], row) in self.rows {
            for (map, features) in self.regions.iter().zip(row.as_chunks_mut::<DEPTH>().0) {
                let cells = self.maps[map.range()].as_chunks::<DEPTH>().0;
                let (x, y) = (x - (map.corner[0] << map.level), y - (map.corner[1] << map.level));
                if map.level == 0 {
                    *features = cells[y * map.width + x];
                    continue;
                }
                let (left, right, across) = around(x, map.level, map.width);
                let (top, bottom, down) = around(y, map.level, map.height);
                let (top, bottom) = (top * map.width, bottom * map.width);
                for first in (0..DEPTH).step_by(S::F32_LANES) {
                    let upper = mix(
                        Lanes::load(simd, &cells[top + left][first..]),
                        Lanes::load(simd, &cells[top + right][first..]),
                        across,
                    );
                    let lower = mix(
                        Lanes::load(simd, &cells[bottom + left][first..]),
                        Lanes::load(simd, &cells[bottom + right][first..]),
                        across,
                    );
                    mix(upper, lower, down).store(&mut features[first..]);
                }
            }
        }
    }
}

#[inline(always)]
pub fn mix<S: Simd>(first: Lanes<S>, second: Lanes<S>, weight: f32) -> Lanes<S> {
    (second - first).mul_add(weight, first)
}

pub fn gather(canvas: &Canvas<'_, Cpu>, picks: &[Pick], table: &mut [f32]) {
    let Some(dimensions) = canvas.windows.first().map(|window| window.features.plan.dimensions()) else { return };
    // Each row goes to the one window that fills it.
    let (stride, mut rows) = (canvas.shape.width, table.chunks_mut(dimensions).map(Some).collect::<Vec<_>>());
    let rows_of = |window: &Window<'_, Cpu>| {
        let (place, picks) = (window.place(), picks_beside(picks, window.place(), stride));
        let own = picks.iter().filter(|pick| place.columns().contains(&(pick.pixel as usize % stride)));
        own.map(|pick| (pick.pixel as usize, rows[pick.row as usize].take().expect("one pick a row"))).collect()
    };
    let rows: Vec<Vec<_>> = canvas.windows.iter().map(rows_of).collect();
    each_tile(canvas.windows.par_iter().zip(rows)).for_each(|(window, rows)| {
        window.features.with_maps(|maps| sample(window, maps, stride, rows.into_iter()));
    });
}
