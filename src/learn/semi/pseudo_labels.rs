//! From the labels on the common grid to a mask for each unlabelled image.

use rand::RngExt;

use super::joint_problem::{JointSolution, Pull};
use crate::backend::{Backend, Pairwise};
use crate::data::{BACKGROUND, Mask};
use crate::infer::{Field, field_of};
use crate::learn::Random;
use crate::learn::set::{Loaded, Store};
use crate::{Model, Result};

/// Labels each image at its own size, under the pull of the regularisers. Returns the share that is in a class.
///
/// At a temperature, each image gets one random threshold, and a pixel is on if its log odds are above it. That gives
/// every pixel its chance, and keeps outlines whole. Several classes get one random bias each instead.
pub fn assign_labels<B: Backend>(
    backend: &B,
    store: &mut Store<'_>,
    unlabelled: &[usize],
    model: &Model,
    solved: &JointSolution,
    temperature: f32,
    rng: &mut Random,
) -> Result<f64> {
    let (JointSolution { grid, pulls, is_clean, .. }, planes) = (solved, model.classes.planes());
    let draws: Vec<f64> = (0..planes * unlabelled.len()).map(|_| rng.random()).collect();
    let label = |example: usize, loaded: &Loaded| {
        let (index, frame) = (unlabelled.partition_point(|&other| other < example), loaded.pyramid.frame());
        if is_clean[index] {
            return Ok(Some(Mask::from_labels(frame.width, vec![BACKGROUND; frame.area()])));
        }
        let (mut field, draws) = (field_of(backend, model, &loaded.pyramid)?, &draws[planes * index..]);
        let of_plane = |(pull, draw): (&Pull, &f64)| {
            let mut plane = grid.spread(&pull.by_links[index], pull.by_count, frame);
            if planes > 1 {
                // A class and its rival are pulled opposite ways, so each takes half. Under noise of Gumbel's
                // distribution, a class scores best as often as the softmax says.
                let noise = -temperature * (-draw.max(f64::MIN_POSITIVE).ln()).ln() as f32;
                plane.iter_mut().for_each(|pull| *pull = *pull / 2.0 + noise);
            }
            plane
        };
        let added: Vec<f32> = pulls.iter().zip(draws).flat_map(of_plane).collect();
        field.scores = backend.add(&field.scores, &backend.upload(&added)?)?;
        let mut labels = field.best_labels(backend, planes)?;
        if planes == 1 && temperature >= f32::EPSILON {
            let threshold = (draws[0] / (1.0 - draws[0])).ln() as f32;
            labels = cooled_odds(backend, &field, &labels, temperature)?
                .into_iter()
                .map(|odds| u8::from(odds > threshold))
                .collect();
        }
        Ok(Some(Mask::from_labels(frame.width, labels)))
    };
    store.relabel(unlabelled, label)?;
    let share = |&example: &usize| {
        let whole = &store.summaries[example].whole;
        model.classes.scored().map(|class| whole.counts.get(class)).sum::<usize>() as f64 / whole.rect.area() as f64
    };
    Ok(unlabelled.iter().map(share).sum::<f64>() / unlabelled.len() as f64)
}

/// The log odds of the foreground at a temperature, by mean field from the best labels.
fn cooled_odds<B: Backend>(backend: &B, field: &Field<B>, best: &[u8], temperature: f32) -> Result<Vec<f32>> {
    let scores = backend.rescale(&field.scores, 0.0, temperature.recip())?;
    let pairwise = Pairwise::projected(field.pairwise.weights().map(|weight| weight / temperature));
    let odds = backend.mean_field(field.shape, &field.contrasts, pairwise, &scores, &backend.upload_labels(best)?)?;
    backend.download(&odds, best.len())
}
