//! Kernels over the pixels and edges of a canvas.

use rayon::prelude::*;

use super::Cpu;
use crate::backend::{Shape, Tally, Tilt, Window};
use crate::data::{BACKGROUND, FOREGROUND, VOID};
use crate::model::{NO_EDGE, Pairwise, edge_terms};

const CHUNK: usize = 1 << 14;

pub fn contrast(window: Window<'_, Cpu>, stride: usize, detach: Option<&[u8]>, contrasts: &mut [f32]) {
    let (plan, image) = (&window.features.plan, window.features.plan.inputs[0]);
    let rect = image.local(window.rect);
    let rows = contrasts[2 * window.top * stride..][..2 * rect.height * stride].par_chunks_mut(2 * stride);
    rows.enumerate().with_min_len(CHUNK.div_ceil(stride)).for_each(|(y, row)| {
        let row = row.as_chunks_mut::<2>().0;
        row.fill([NO_EDGE; 2]);
        let edges_down = if y + 1 < rect.height { rect.width } else { 0 };
        for (axis, edges, in_image, in_canvas) in [(0, rect.width - 1, 1, 1), (1, edges_down, image.width, stride)] {
            let row = &mut row[..edges];
            row.iter_mut().for_each(|edges| edges[axis] = 0.0);
            for plane in window.features.arena[image.range()].chunks(image.pixels()) {
                let values = &plane[(rect.y + y) * image.width + rect.x..];
                for ((edges, own), next) in row.iter_mut().zip(values).zip(values.iter().skip(in_image)) {
                    edges[axis] += (own - next) * (own - next) * plan.contrast_scale;
                }
            }
            let labels = detach.map_or(&[][..], |labels| &labels[(window.top + y) * stride..]);
            for ((edges, &own), &next) in row.iter_mut().zip(labels).zip(labels.iter().skip(in_canvas)) {
                if own == VOID || next == VOID {
                    edges[axis] = NO_EDGE;
                }
            }
        }
    });
}

pub fn edge_weights(contrasts: &[f32], pairwise: Pairwise) -> Vec<f32> {
    let mut weights = contrasts.to_vec();
    weights
        .par_chunks_mut(CHUNK)
        .for_each(|chunk| chunk.iter_mut().for_each(|edge| *edge = pairwise.edge_weight(*edge)));
    weights
}

pub fn tilt(scores: &[f32], truth: &[u8], tilt: Tilt) -> Vec<f32> {
    let added = |label| match label {
        BACKGROUND => tilt.background,
        FOREGROUND => tilt.foreground,
        _ => tilt.void,
    };
    scores.iter().zip(truth).map(|(score, &label)| score + added(label)).collect()
}

/// One round, in which every pixel hears its neighbours' last log odds.
pub fn mean_field(shape: Shape, weights: &[f32], scores: &[f32], odds: &[f32]) -> Vec<f32> {
    let leanings: Vec<f32> =
        odds.par_iter().with_min_len(CHUNK).map(|odds| 2.0 / (1.0 + (-odds).exp()) - 1.0).collect();
    let update = |(pixel, &score): (usize, &f32)| {
        let mut odds = score;
        for (axis, step) in [1, shape.width].into_iter().enumerate() {
            odds += leanings.get(pixel + step).map_or(0.0, |leaning| leaning * weights[2 * pixel + axis]);
            odds += pixel.checked_sub(step).map_or(0.0, |before| leanings[before] * weights[2 * before + axis]);
        }
        odds
    };
    scores.par_iter().enumerate().with_min_len(CHUNK).map(update).collect()
}

pub fn tally(shape: Shape, scores: &[f32], contrasts: &[f32], truth: &[u8], labels: &[u8]) -> Tally {
    let mut tally = Tally::default();
    // An edge counts only where exactly one of its ends is wrong, so it is enough to look around the errors.
    let is_wrong = |pixel: usize| truth[pixel] != VOID && truth[pixel] != labels[pixel];
    for pixel in (0..shape.pixels()).filter(|&pixel| is_wrong(pixel)) {
        if labels[pixel] == FOREGROUND {
            tally.spurious += 1;
            tally.unary += f64::from(scores[pixel]);
        } else {
            tally.missed += 1;
            tally.unary -= f64::from(scores[pixel]);
        }
        for (axis, step) in [1, shape.width].into_iter().enumerate() {
            for other in [pixel.wrapping_sub(step), pixel + step] {
                if other < shape.pixels() && truth[other] == labels[other] {
                    let sign = if labels[pixel] == labels[other] { -1.0 } else { 1.0 };
                    let terms = edge_terms(contrasts[2 * pixel.min(other) + axis]);
                    tally.edges.iter_mut().zip(terms).for_each(|(sum, term)| *sum += sign * f64::from(term));
                }
            }
        }
    }
    tally
}
