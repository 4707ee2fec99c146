//! The scores of patches, carried to pixels in several ways, of which most follow the image's edges.
//!
//! These planes are all that the net sees of a backbone. `docs/pretrained.md` lists them.

use ndarray::{Array2, Array3, Axis, s};
use rayon::prelude::*;

use super::Exposure;
use crate::data::{Image, Pyramid, Rect};
use crate::profile;

/// The planes that the scores of a probe are turned into.
pub(crate) const EXTRA_PLANES: usize = 8;

/// The planes are on the first level of the pyramid at which a patch has at most this many cells a side.
pub(crate) const MAX_CELLS: usize = 8;
/// The patches on each side whose scores reach a cell.
const REACH: isize = 2;
/// For each joint bilateral filter (Kopf et al., 2007): its width in patches, and in colour.
const BILATERAL: [[f32; 2]; 2] = [[0.7, 0.1], [1.2, 0.06]];
/// For each guided filter (He et al., 2013): its radius in patches, and the variance of colour that is noise.
const GUIDED: [[f32; 2]; 2] = [[1.0, 1e-3], [2.5, 3e-4]];

/// From −1 for surely background to 1 for surely foreground.
fn lean(score: f32) -> f32 {
    (score / 2.0).tanh()
}

/// The mean of each channel over a square around each cell, as far as it lies inside.
fn box_means(mut values: Array3<f32>, radius: usize) -> Array3<f32> {
    for axis in [0, 1].map(Axis) {
        let (len, mut sums) = (values.len_of(axis), Vec::new());
        for mut lane in values.lanes_mut(axis) {
            sums.clear();
            sums.extend([0.0].into_iter().chain(
                lane.iter().scan(0.0, |sum, &value| Some(*sum + f64::from(value)).inspect(|next| *sum = *next)),
            ));
            for (at, mean) in lane.iter_mut().enumerate() {
                let (first, end) = (at.saturating_sub(radius), len.min(at + radius + 1));
                *mean = ((sums[end] - sums[first]) / (end - first) as f64) as f32;
            }
        }
    }
    values
}

/// The leans as the linear function of colour that fits them best nearby.
fn guided(colours: &Array3<f32>, leans: &Array2<f32>, radius: usize, noise: f32) -> Array2<f32> {
    const PAIRS: [[usize; 2]; 13] =
        [[0, 4], [1, 4], [2, 4], [3, 4], [0, 3], [1, 3], [2, 3], [0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]];
    let (height, width) = leans.dim();
    let mut products = Vec::with_capacity(leans.len() * PAIRS.len());
    for (colour, &lean) in colours.rows().into_iter().zip(leans) {
        let terms = [colour[0], colour[1], colour[2], lean, 1.0];
        products.extend(PAIRS.map(|[a, b]| terms[a] * terms[b]));
    }
    let means = box_means(Array3::from_shape_vec((height, width, PAIRS.len()), products).expect("whole cells"), radius);
    let fit = |means: ndarray::ArrayView1<'_, f32>| {
        let covariance = |pair: usize| means[pair] - means[PAIRS[pair][0]] * means[PAIRS[pair][1]];
        let [u, v, w, a, b, c, d, e, f] = std::array::from_fn(|pair| covariance(pair + 4));
        let [a, d, f] = [a, d, f].map(|variance| variance + noise);
        let [aa, bb, cc, dd, ee, ff] =
            [d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b];
        let slopes = [aa * u + bb * v + cc * w, bb * u + dd * v + ee * w, cc * u + ee * v + ff * w];
        let [red, green, blue] = slopes.map(|slope| slope / (a * aa + b * bb + c * cc));
        [red, green, blue, means[3] - red * means[0] - green * means[1] - blue * means[2]]
    };
    let fits = means.rows().into_iter().flat_map(fit).collect();
    let fits = box_means(Array3::from_shape_vec((height, width, 4), fits).expect("whole cells"), radius);
    (&fits.slice(s![.., .., ..3]) * colours).sum_axis(Axis(2)) + fits.slice(s![.., .., 3])
}

/// The scores of patches, with their mean colours.
struct Patches {
    grid: Rect,
    scores: Vec<f32>,
    colours: Vec<f32>,
}

impl Patches {
    /// For each cell along a side of `cells`: the patches around it, each with its weight in each filter.
    fn taps(cells: std::ops::Range<usize>, all: usize, patches: usize) -> Vec<Vec<(usize, [f32; 2])>> {
        let of_cell = |cell: usize| {
            let centre = (cell as f64 + 0.5) * patches as f64 / all as f64;
            let near =
                (centre as isize - REACH..=centre as isize + REACH).filter(|at| (0..patches as isize).contains(at));
            let weight = |at: isize, width: f32| (-((at as f64 + 0.5 - centre) as f32 / width).powi(2) / 2.0).exp();
            near.map(|at| (at as usize, BILATERAL.map(|[width, _]| weight(at, width)))).collect()
        };
        cells.map(of_cell).collect()
    }

    /// The mean scores of the patches that are near a cell and of its colour.
    fn bilateral(&self, columns: &[(usize, [f32; 2])], rows: &[(usize, [f32; 2])], colour: [f32; 3]) -> [f32; 2] {
        let (mut sums, mut totals) = ([0.0; 2], [0.0; 2]);
        for (&(y, down), &(x, across)) in rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
            let patch = y * self.grid.width + x;
            let distance: f32 = (0..3).map(|part| (self.colours[3 * patch + part] - colour[part]).powi(2)).sum();
            for (filter, [_, width]) in BILATERAL.into_iter().enumerate() {
                let weight = down[filter] * across[filter] / (1.0 + distance / width.powi(2)).powi(2);
                (sums[filter], totals[filter]) = (sums[filter] + weight * self.scores[patch], totals[filter] + weight);
            }
        }
        [sums[0] / totals[0], sums[1] / totals[1]]
    }
}

/// Gives an image's pyramid the planes that follow from the scores of its patches.
pub(crate) fn with_extra_planes(pyramid: Pyramid, scores: &Image, exposure: Exposure) -> Pyramid {
    /// Cells are worked on in squares, so that the filters' sums stay small.
    const SIDE: usize = 384;
    let _stage = profile::stage("extra planes");
    let (frame, grid) = (pyramid.frame(), scores.frame());
    let pitch = |level: u32| (frame.at_level(level).area() as f64 / grid.area() as f64).sqrt();
    let level = (0..).find(|&level| pitch(level) <= MAX_CELLS as f64).expect("levels shrink");
    let cells = frame.at_level(level);
    let guide = exposure.apply(&Image::from_values(cells.width, pyramid.channels(), pyramid.cells(level, cells)));
    let patches = Patches { grid, scores: scores.window(grid), colours: guide.resized(grid).into_values() };
    let leans = Image::from_values(grid.width, 1, patches.scores.iter().map(|&score| lean(score)).collect());
    let [smooth, leans, around] = [scores, &leans, &leans.halved().halved()].map(|coarse| coarse.resized(cells));
    let radii = GUIDED.map(|[radius, _]| ((radius * pitch(level) as f32).round() as usize).max(1));

    let of_tile = |tile: Rect| {
        let outer = tile.grown(2 * radii[1], cells);
        let colours = Array3::from_shape_vec((outer.height, outer.width, 3), guide.window(outer)).expect("whole cells");
        let own = Array2::from_shape_vec((outer.height, outer.width), leans.window(outer)).expect("whole cells");
        let fitted = [0, 1].map(|filter| guided(&colours, &own, radii[filter], GUIDED[filter][1]));
        let columns = Patches::taps(tile.columns(), cells.width, grid.width);
        let (rows, smooth, around) =
            (Patches::taps(tile.rows(), cells.height, grid.height), smooth.window(tile), around.window(tile));
        let of_cell = |cell: usize| -> [f32; EXTRA_PLANES] {
            let (x, y) = (cell % tile.width, cell / tile.width);
            let at = (tile.y - outer.y + y, tile.x - outer.x + x);
            let [near, far] =
                patches.bilateral(&columns[x], &rows[y], [0, 1, 2].map(|part| colours[(at.0, at.1, part)]));
            [near, lean(near), lean(far), fitted[0][at], fitted[1][at], smooth[cell], own[at], around[cell]]
        };
        (0..tile.area()).flat_map(of_cell).collect::<Vec<f32>>()
    };
    let mut planes = vec![0.0; cells.area() * EXTRA_PLANES];
    planes.par_chunks_mut(SIDE * cells.width * EXTRA_PLANES).enumerate().for_each(|(band, planes)| {
        for tile in (Rect { y: band * SIDE, height: SIDE, ..cells }).within(cells).tiles(SIDE) {
            let place = Rect { x: tile.x * EXTRA_PLANES, y: 0, width: tile.width * EXTRA_PLANES, height: tile.height };
            let rows = place.of_mut(planes, cells.width * EXTRA_PLANES);
            rows.zip(of_tile(tile).chunks(place.width)).for_each(|(row, values)| row.copy_from_slice(values));
        }
    });
    pyramid.with_extra_planes(level, Image::from_values(cells.width, EXTRA_PLANES, planes))
}
