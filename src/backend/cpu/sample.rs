//! Feature vectors of single pixels, interpolated from the maps.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::Cpu;
use super::lanes::Lanes;
use crate::backend::{Features, Pick, Window};
use crate::model::plan::DEPTH;

/// The two cells around a pixel on one axis, and the weight of the second.
#[inline(always)]
pub fn around(pixel: usize, level: u32, cells: usize) -> (usize, usize, f32) {
    let half_pixels = (2 * pixel + 1).saturating_sub(1 << level);
    let first = half_pixels >> (level + 1);
    let weight = (half_pixels & ((2 << level) - 1)) as i32 as f32 * f32::from_bits((126 - level) << 23);
    (first, (first + 1).min(cells - 1), weight)
}

/// Fills one row of `table` for each `(x, y)`.
pub fn sample(features: &Features<Cpu>, pixels: &[(usize, usize)], table: &mut [f32]) {
    Arch::new().dispatch(Sample { features, pixels, table });
}

struct Sample<'a> {
    features: &'a Features<Cpu>,
    pixels: &'a [(usize, usize)],
    table: &'a mut [f32],
}

impl WithSimd for Sample<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let maps = &self.features.plan.maps;
        let table = self.table.as_chunks_mut::<DEPTH>().0;
        for (column, map) in maps.iter().enumerate() {
            let cells = self.features.arena[map.range()].as_chunks::<DEPTH>().0;
            for (row, &(x, y)) in table.chunks_exact_mut(maps.len()).zip(self.pixels) {
                let (x, y) = (x - (map.corner[0] << map.level), y - (map.corner[1] << map.level));
                if map.level == 0 {
                    row[column] = cells[y * map.width + x];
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
                    mix(upper, lower, down).store(&mut row[column][first..]);
                }
            }
        }
    }
}

#[inline(always)]
pub fn mix<S: Simd>(first: Lanes<S>, second: Lanes<S>, weight: f32) -> Lanes<S> {
    (second - first).mul_add(weight, first)
}

pub fn gather(window: Window<'_, Cpu>, picks: &[Pick], table: &mut [f32]) {
    const CHUNK: usize = 64;
    let Window { features, rect, .. } = window;
    let dimensions = features.plan.dimensions();
    let mut sampled = vec![0.0; picks.len() * dimensions];
    sampled.par_chunks_mut(CHUNK * dimensions).zip(picks.par_chunks(CHUNK)).for_each(|(rows, picks)| {
        let pixels: Vec<_> = picks
            .iter()
            .map(|pick| (rect.x + pick.pixel as usize % rect.width, rect.y + pick.pixel as usize / rect.width))
            .collect();
        sample(features, &pixels, rows);
    });
    for (pick, row) in picks.iter().zip(sampled.chunks(dimensions)) {
        table[pick.row as usize * dimensions..][..dimensions].copy_from_slice(row);
    }
}
