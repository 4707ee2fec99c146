//! Kernels over the pixels and edges of a canvas.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::Cpu;
use super::features::maps::read_channels;
use crate::backend::canvas::Source;
use crate::backend::pairwise::edge_terms;
use crate::backend::plan::Region;
use crate::backend::{Canvas, Comparison, LabelBias, NO_EDGE, Shape, Tally, Window};
use crate::data::{BACKGROUND, FOREGROUND, Rect, VOID};
use crate::parallel::lock;

const CHUNK: usize = 1 << 14;

pub fn contrast(canvas: &Canvas<'_, Cpu>, detach: Option<&[u8]>, contrasts: &mut [f32]) {
    let (stride, contrasts) = (canvas.shape.width, Mutex::new(contrasts.as_chunks_mut::<2>().0));
    canvas.windows.par_iter().for_each(|window| {
        let (plan, place) = (&window.features.plan, window.place());
        let mut edges = match &window.features.source {
            Source::Kept(kept) => contrasts_of(window, plan.inputs[0], &kept.pixels),
            Source::View(view) => {
                let plan = plan.pixels_only(window.with_neighbours());
                let mut pixels = vec![0.0; plan.planes_len];
                read_channels(&plan, view, &mut pixels);
                contrasts_of(window, plan.inputs[0], &pixels)
            }
        };
        detach.into_iter().for_each(|labels| detach_void(&mut edges, place, labels, stride));
        let mut contrasts = lock(&contrasts);
        for (row, own) in place.of_mut(&mut contrasts, stride).zip(edges.chunks(place.width)) {
            row.copy_from_slice(own);
        }
    });
}

/// The two edges of each pixel of a window, from the planes of `image`.
fn contrasts_of(window: &Window<'_, Cpu>, image: Region, pixels: &[f32]) -> Vec<[f32; 2]> {
    let (rect, reach, scale) =
        (image.local(window.rect), window.with_neighbours(), window.features.plan.contrast_scale);
    let (mut edges, mut sums) = (Vec::with_capacity(rect.area()), [(); 2].map(|()| vec![0.0; rect.width]));
    for y in 0..rect.height {
        let counts = [reach.width - 1, if y + 1 < reach.height { rect.width } else { 0 }];
        for ((sums, count), step) in sums.iter_mut().zip(counts).zip([1, image.width]) {
            sums[..count].fill(0.0);
            sums[count..].fill(NO_EDGE);
            for plane in pixels.chunks(image.pixels()).filter(|_| count > 0) {
                let values = &plane[(rect.y + y) * image.width + rect.x..];
                for ((sum, own), next) in sums[..count].iter_mut().zip(values).zip(&values[step..]) {
                    *sum += (own - next) * (own - next) * scale;
                }
            }
        }
        edges.extend(sums[0].iter().zip(&sums[1]).map(|(&right, &down)| [right, down]));
    }
    edges
}

/// Takes away the edges of a window that touch a void pixel.
fn detach_void(edges: &mut [[f32; 2]], place: Rect, labels: &[u8], stride: usize) {
    for (edges, y) in edges.chunks_mut(place.width).zip(place.rows()) {
        let labels = &labels[y * stride + place.x..];
        for (axis, step) in [1, stride].into_iter().enumerate() {
            for ((edges, &own), &next) in edges.iter_mut().zip(labels).zip(labels.get(step..).unwrap_or_default()) {
                edges[axis] = if own == VOID || next == VOID { NO_EDGE } else { edges[axis] };
            }
        }
    }
}

pub fn add_label_bias(scores: &[f32], truth: &[u8], bias: LabelBias) -> Vec<f32> {
    let added = |label| match label {
        BACKGROUND => bias.background,
        FOREGROUND => bias.foreground,
        _ => bias.void,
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

pub fn tally(comparison: &Comparison<'_, Cpu>) -> Tally {
    let pixels = comparison.shape.pixels();
    let chunks = (0..pixels.div_ceil(CHUNK)).into_par_iter();
    let parts: Vec<Tally> =
        chunks.map(|chunk| tally_part(comparison, chunk * CHUNK..pixels.min((chunk + 1) * CHUNK))).collect();
    parts.into_iter().fold(Tally::default(), |sum, part| Tally {
        missed: sum.missed + part.missed,
        spurious: sum.spurious + part.spurious,
        unary: sum.unary + part.unary,
        edges: std::array::from_fn(|term| sum.edges[term] + part.edges[term]),
    })
}

/// An edge counts only where exactly one of its ends is wrong, so it is enough to look around the errors.
fn tally_part(comparison: &Comparison<'_, Cpu>, pixels: Range<usize>) -> Tally {
    /// Most runs of this many pixels have no error, which one comparison shows.
    const RUN: usize = 16;
    let Comparison { shape, scores, contrasts, truth, labels } = comparison;
    let (truth, mut tally) = (&truth.labels, Tally::default());
    let runs = pixels.clone().step_by(RUN).map(|first| first..pixels.end.min(first + RUN));
    let suspects = runs.filter(|run| truth[run.clone()] != labels[run.clone()]).flatten();
    for pixel in suspects.filter(|&pixel| truth[pixel] != VOID && truth[pixel] != labels[pixel]) {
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
