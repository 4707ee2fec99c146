//! Filling the pixels that have no data, so that filters find no edge around them.

use super::VOID;

/// Replaces the values of the pixels that are [`VOID`] in `gaps` by a smooth continuation of those around them.
///
/// The image is halved, with each cell the mean of its known pixels. The cells that have none are filled in the same
/// way, and the gaps are then interpolated from the cells.
pub(crate) fn fill(values: &mut [f32], gaps: &[u8], width: usize) {
    if !gaps.contains(&VOID) {
        return;
    }
    if gaps.iter().all(|&gap| gap == VOID) {
        return values.fill(0.0);
    }
    let (channels, height) = (values.len() / gaps.len(), gaps.len() / width);
    let [columns, rows] = [width, height].map(|len| len.div_ceil(2));
    let (mut cells, mut counts) = (vec![0.0; columns * rows * channels], vec![0u8; columns * rows]);
    for (pixel, own) in values.chunks(channels).enumerate().filter(|&(pixel, _)| gaps[pixel] != VOID) {
        let cell = pixel / width / 2 * columns + pixel % width / 2;
        counts[cell] += 1;
        let share = f32::from(counts[cell]).recip();
        cells[cell * channels..].iter_mut().zip(own).for_each(|(mean, value)| *mean += (value - *mean) * share);
    }
    let empty: Vec<u8> = counts.into_iter().map(|count| if count == 0 { VOID } else { 0 }).collect();
    fill(&mut cells, &empty, columns);

    // A pixel's own cell, and the next one on its side.
    let around = |at: usize, len: usize| {
        let next = if at.is_multiple_of(2) { (at / 2).saturating_sub(1) } else { (at / 2 + 1).min(len - 1) };
        [at / 2, next]
    };
    let towards = |own: f32, next: f32| own + (next - own) / 4.0;
    for (pixel, own) in values.chunks_mut(channels).enumerate().filter(|&(pixel, _)| gaps[pixel] == VOID) {
        let (across, down) = (around(pixel % width, columns), around(pixel / width, rows));
        for (channel, value) in own.iter_mut().enumerate() {
            let [near, far] = down.map(|y| across.map(|x| cells[(y * columns + x) * channels + channel]));
            *value = towards(towards(near[0], near[1]), towards(far[0], far[1]));
        }
    }
}
