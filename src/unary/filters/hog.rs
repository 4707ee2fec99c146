//! Histograms of oriented gradients (Dalal & Triggs, 2005), by which whole images are compared.

use std::f32::consts::PI;

use crate::data::{Image, Pyramid, Rect};

/// Images are compared at this size, in square cells with this many directions.
const SIDE: usize = 32;
const CELL: usize = 4;
const DIRECTIONS: usize = 9;
const CELLS: usize = SIDE / CELL;
const LENGTH: usize = CELLS * CELLS * DIRECTIONS;

/// A descriptor of length 1, or 0 for a blank image.
pub fn oriented_gradients(pyramid: &Pyramid) -> Vec<f32> {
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
