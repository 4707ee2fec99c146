//! The nearest images by their pretrained features, or else by histograms of oriented gradients (Dalal & Triggs, 2005).

use std::f32::consts::PI;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::backend::{Link, MAX_LINKS};
use crate::data::{Image, Pyramid, Rect};
use crate::learn::set::Loaded;

/// The neighbours that each image chooses.
pub const NEIGHBOURS: usize = 5;
/// Images are compared at this size, in square cells with this many directions.
const SIDE: usize = 32;
const CELL: usize = 4;
const DIRECTIONS: usize = 9;
const CELLS: usize = SIDE / CELL;
const LENGTH: usize = CELLS * CELLS * DIRECTIONS;

/// A descriptor of length 1, or 0 for a blank image.
pub fn describe(loaded: &Loaded) -> Vec<f32> {
    loaded.descriptor.clone().unwrap_or_else(|| gradients(&loaded.pyramid))
}

fn gradients(pyramid: &Pyramid) -> Vec<f32> {
    let (frame, channels) = (pyramid.frame(), pyramid.channels());
    let level = (frame.width.min(frame.height) / SIDE).max(1).ilog2();
    let small = Image::from_values(frame.at_level(level).width, channels, pyramid.cells(level, frame.at_level(level)));
    let values = small.resized(Rect::whole(SIDE, SIDE)).window(Rect::whole(SIDE, SIDE));
    let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let mut bins = vec![0.0; LENGTH];
    for (x, y) in (1..SIDE - 1).flat_map(|y| (1..SIDE - 1).map(move |x| (x, y))) {
        let at = |x: usize, y: usize, channel: usize| values[(y * SIDE + x) * channels + channel] / largest;
        let slopes = (0..channels).map(|channel| {
            [at(x + 1, y, channel) - at(x - 1, y, channel), at(x, y + 1, channel) - at(x, y - 1, channel)]
        });
        let [across, down] = slopes
            .max_by(|a, b| (a[0] * a[0] + a[1] * a[1]).total_cmp(&(b[0] * b[0] + b[1] * b[1])))
            .expect("a channel");
        let (size, turn) = (across.hypot(down), (down.atan2(across) / PI + 1.0) * DIRECTIONS as f32);
        let cell = &mut bins[(y / CELL * CELLS + x / CELL) * DIRECTIONS..];
        cell[turn as usize % DIRECTIONS] += size * (1.0 - turn.fract());
        cell[(turn as usize + 1) % DIRECTIONS] += size * turn.fract();
    }
    // The square root evens out contrast, so that faint outlines count too.
    let total = bins.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    bins.iter().map(|bin| (bin / total).sqrt()).collect()
}

/// For each of `from`, the nearest of `among`, nearest first. With `is_among`, each is the one there at its own index.
pub fn nearest(from: &[&[f32]], among: &[&[f32]], is_among: bool) -> Vec<Vec<usize>> {
    const BLOCK: usize = 128;
    let length = among.first().map_or(LENGTH, |row| row.len());
    let [from, among] =
        [from, among].map(|rows| Array2::from_shape_vec((rows.len(), length), rows.concat()).expect("whole rows"));
    let of_block = |(block, rows): (usize, ArrayView2<'_, f32>)| -> Vec<Vec<usize>> {
        let likeness = rows.dot(&among.t());
        let of_row = |(image, likeness): (usize, ndarray::ArrayView1<'_, f32>)| {
            let mut best: Vec<usize> = Vec::new();
            for other in (0..likeness.len()).filter(|&other| !(is_among && other == image)) {
                if best.get(NEIGHBOURS - 1).is_none_or(|&last| likeness[other] > likeness[last]) {
                    best.insert(best.partition_point(|&held| likeness[held] >= likeness[other]), other);
                    best.truncate(NEIGHBOURS);
                }
            }
            best
        };
        (block * BLOCK..).zip(likeness.rows()).map(of_row).collect()
    };
    from.axis_chunks_iter(Axis(0), BLOCK)
        .collect::<Vec<_>>()
        .into_par_iter()
        .enumerate()
        .flat_map_iter(of_block)
        .collect()
}

/// Links of weight 1 for each choice of a neighbour, nearest choices first. Images from `unlabelled` on are labelled.
pub fn graph(choices: &[Vec<usize>], unlabelled: usize) -> Vec<Link> {
    let mut counts = vec![0; choices.len()];
    let mut weights = std::collections::BTreeMap::new();
    for (image, rank) in (0..NEIGHBOURS).flat_map(|rank| (0..choices.len()).map(move |image| (image, rank))) {
        let Some(&other) = choices[image].get(rank) else { continue };
        let images = [image.min(other), image.max(other)];
        if let Some(weight) = weights.get_mut(&images) {
            *weight += 1.0;
        } else if images[0] < unlabelled && images.iter().all(|&image| image >= unlabelled || counts[image] < MAX_LINKS)
        {
            images.iter().for_each(|&image| counts[image] += 1);
            weights.insert(images, 1.0);
        }
    }
    weights.into_iter().map(|(images, weight)| Link { images, weight }).collect()
}
