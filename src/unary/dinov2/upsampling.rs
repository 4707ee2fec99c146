//! The scores of patches, carried to pixels in several ways, of which most follow the image's edges.
//!
//! These planes are all that the net sees of a backbone. `docs/pretrained.md` lists them.

use ndarray::Array3;
use rayon::prelude::*;

use super::Exposure;
use crate::data::{Image, Pyramid, Rect};
use crate::profile;

/// The ways in which a class's scores are carried to pixels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// By the narrow bilateral filter. Each class's planes begin with this one.
    Near,
    NearLean,
    FarLean,
    /// By one of the guided filters.
    Guided(usize),
    Smooth,
    SmoothLean,
    /// Blurred over four patches.
    Around,
}

/// Several classes share about this many planes.
const MAX_PLANES: usize = 48;

/// The planes of each class of a probe. The more classes there are, the fewer and the more useful are the ways.
fn ways(classes: usize) -> Vec<Way> {
    use Way::*;
    let mut ways = vec![Near, Guided(0), Smooth, FarLean, Around, Guided(1), NearLean, SmoothLean];
    ways.truncate((MAX_PLANES / classes).max(1));
    ways.sort();
    ways
}

/// The planes that the scores of a probe are turned into, class after class.
pub(crate) fn extra_planes(classes: usize) -> usize {
    classes * ways(classes).len()
}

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
    let (_, width, depth) = values.dim();
    let all = values.as_slice_mut().expect("a standard layout");
    running_means(all, width * depth, radius);
    all.chunks_mut(width * depth).for_each(|row| running_means(row, depth, radius));
    values
}

/// Replaces each of some items, which have `depth` values, by the mean of those within a radius of it.
fn running_means(values: &mut [f32], depth: usize, radius: usize) {
    let (source, len, mut sums) = (values.to_vec(), values.len() / depth, vec![0.0; depth]);
    let mut summed = 0..0;
    for (at, means) in values.chunks_mut(depth).enumerate() {
        let wanted = at.saturating_sub(radius)..len.min(at + radius + 1);
        for (items, sign) in [(summed.end..wanted.end, 1.0), (summed.start..wanted.start, -1.0)] {
            for item in source[items.start * depth..items.end * depth].chunks(depth) {
                sums.iter_mut().zip(item).for_each(|(sum, &value)| *sum += sign * f64::from(value));
            }
        }
        let share = (wanted.len() as f64).recip();
        means.iter_mut().zip(&sums).for_each(|(mean, sum)| *mean = (sum * share) as f32);
        summed = wanted;
    }
}

/// Each class's leans as the linear function of colour that fits them best nearby.
fn guided(colours: &Array3<f32>, leans: &Array3<f32>, radius: usize, noise: f32) -> Array3<f32> {
    const PAIRS: [[usize; 2]; 6] = [[0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]];
    let (height, width, classes) = leans.dim();
    let cells = |values: Vec<f32>| {
        let depth = values.len() / (height * width);
        Array3::from_shape_vec((height, width, depth), values).expect("whole cells")
    };
    // A cell has its colour and that colour's products, and then for each class its lean times the colour, and itself.
    let mut products = Vec::with_capacity(height * width * (9 + 4 * classes));
    for (colour, leans) in colours.rows().into_iter().zip(leans.rows()) {
        let colour = [colour[0], colour[1], colour[2]];
        products.extend(colour.into_iter().chain(PAIRS.map(|[a, b]| colour[a] * colour[b])));
        products.extend(leans.iter().flat_map(|&lean| [colour[0] * lean, colour[1] * lean, colour[2] * lean, lean]));
    }
    let mut fits = Vec::with_capacity(4 * leans.len());
    for means in box_means(cells(products), radius).as_slice().expect("a standard layout").chunks(9 + 4 * classes) {
        let [a, b, c, d, e, f] =
            std::array::from_fn(|pair| means[3 + pair] - means[PAIRS[pair][0]] * means[PAIRS[pair][1]]);
        let [a, d, f] = [a, d, f].map(|variance| variance + noise);
        let [aa, bb, cc, dd, ee, ff] =
            [d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b];
        for own in means[9..].as_chunks::<4>().0 {
            let [u, v, w] = [0, 1, 2].map(|part| own[part] - means[part] * own[3]);
            let slopes = [aa * u + bb * v + cc * w, bb * u + dd * v + ee * w, cc * u + ee * v + ff * w];
            let [red, green, blue] = slopes.map(|slope| slope / (a * aa + b * bb + c * cc));
            fits.extend([red, green, blue, own[3] - red * means[0] - green * means[1] - blue * means[2]]);
        }
    }
    let fits = box_means(cells(fits), radius);
    let fits = fits.as_slice().expect("a standard layout").as_chunks::<4>().0.chunks(classes).zip(colours.rows());
    let mut fitted = Vec::with_capacity(leans.len());
    for (fits, colour) in fits {
        fitted.extend(fits.iter().map(|fit| fit[0] * colour[0] + fit[1] * colour[1] + fit[2] * colour[2] + fit[3]));
    }
    cells(fitted)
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

    /// For each class and each filter, the mean score of the patches that are near a cell and of its colour.
    fn bilateral(&self, [columns, rows]: [&[(usize, [f32; 2])]; 2], colour: [f32; 3], means: &mut [[f32; 2]]) {
        let mut totals = [0.0; 2];
        means.fill([0.0; 2]);
        for (&(y, down), &(x, across)) in rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
            let patch = y * self.grid.width + x;
            let distance: f32 = (0..3).map(|part| (self.colours[3 * patch + part] - colour[part]).powi(2)).sum();
            let weights = [0, 1]
                .map(|filter| down[filter] * across[filter] / (1.0 + distance / BILATERAL[filter][1].powi(2)).powi(2));
            totals = [totals[0] + weights[0], totals[1] + weights[1]];
            let scores = &self.scores[patch * means.len()..];
            for (sums, score) in means.iter_mut().zip(scores) {
                *sums = [sums[0] + weights[0] * score, sums[1] + weights[1] * score];
            }
        }
        means.iter_mut().for_each(|sums| *sums = [sums[0] / totals[0], sums[1] / totals[1]]);
    }
}

/// Gives an image's pyramid the planes that follow from the scores of its patches.
pub(crate) fn with_extra_planes(pyramid: Pyramid, scores: &Image, exposure: Exposure) -> Pyramid {
    /// Cells are worked on in squares, so that the filters' sums stay small.
    const SIDE: usize = 384;
    let _stage = profile::stage("extra planes");
    let (frame, grid, classes) = (pyramid.frame(), scores.frame(), scores.channels());
    let (ways, depth) = (ways(classes), extra_planes(classes));
    let pitch = |level: u32| (frame.at_level(level).area() as f64 / grid.area() as f64).sqrt();
    let level = (0..).find(|&level| pitch(level) <= MAX_CELLS as f64).expect("levels shrink");
    let cells = frame.at_level(level);
    let guide = exposure.apply(&Image::from_values(cells.width, pyramid.channels(), pyramid.cells(level, cells)));
    let patches = Patches { grid, scores: scores.window(grid), colours: guide.resized(grid).into_values() };
    let leans = Image::from_values(grid.width, classes, patches.scores.iter().map(|&score| lean(score)).collect());
    let [smooth, leans, around] = [scores, &leans, &leans.halved().halved()].map(|coarse| coarse.resized(cells));
    let radii = GUIDED.map(|[radius, _]| ((radius * pitch(level) as f32).round() as usize).max(1));

    let of_tile = |tile: Rect| {
        let outer = tile.grown(2 * radii[1], cells);
        let colours = Array3::from_shape_vec((outer.height, outer.width, 3), guide.window(outer)).expect("whole cells");
        let own =
            Array3::from_shape_vec((outer.height, outer.width, classes), leans.window(outer)).expect("whole cells");
        let fitted = [0, 1].map(|filter| {
            let is_wanted = ways.contains(&Way::Guided(filter));
            if is_wanted {
                guided(&colours, &own, radii[filter], GUIDED[filter][1])
            } else {
                Array3::default((0, 0, 0))
            }
        });
        let columns = Patches::taps(tile.columns(), cells.width, grid.width);
        let (rows, smooth, around) =
            (Patches::taps(tile.rows(), cells.height, grid.height), smooth.window(tile), around.window(tile));
        let (mut means, mut planes) = (vec![[0.0; 2]; classes], Vec::with_capacity(tile.area() * depth));
        for cell in 0..tile.area() {
            let (x, y) = (cell % tile.width, cell / tile.width);
            let (row, column) = (tile.y - outer.y + y, tile.x - outer.x + x);
            patches.bilateral([&columns[x], &rows[y]], [0, 1, 2].map(|part| colours[(row, column, part)]), &mut means);
            for (class, &[near, far]) in means.iter().enumerate() {
                planes.extend(ways.iter().map(|way| match *way {
                    Way::Near => near,
                    Way::NearLean => lean(near),
                    Way::FarLean => lean(far),
                    Way::Guided(filter) => fitted[filter][(row, column, class)],
                    Way::Smooth => smooth[cell * classes + class],
                    Way::SmoothLean => own[(row, column, class)],
                    Way::Around => around[cell * classes + class],
                }));
            }
        }
        planes
    };
    let mut planes = vec![0.0; cells.area() * depth];
    planes.par_chunks_mut(SIDE * cells.width * depth).enumerate().for_each(|(band, planes)| {
        for tile in (Rect { y: band * SIDE, height: SIDE, ..cells }).within(cells).tiles(SIDE) {
            let place = Rect { x: tile.x * depth, y: 0, width: tile.width * depth, height: tile.height };
            let rows = place.of_mut(planes, cells.width * depth);
            rows.zip(of_tile(tile).chunks(place.width)).for_each(|(row, values)| row.copy_from_slice(values));
        }
    });
    pyramid.with_extra_planes(level, Image::from_values(cells.width, depth, planes))
}
