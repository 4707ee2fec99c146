//! From the labels on the common grid to a mask for each unlabelled image.

use rand::RngExt;

use super::joint_problem::JointSolution;
use crate::backend::{Backend, Pairwise};
use crate::data::{BACKGROUND, Mask};
use crate::infer::field_of;
use crate::learn::Random;
use crate::learn::set::{Loaded, Store};
use crate::learn::steps::logit;
use crate::{Model, Result};

/// Labels each image at its own size, under the pull of the regularisers. Returns the share that is foreground.
///
/// At a temperature, each image gets one random threshold, and a pixel is on if its log odds are above it. That gives
/// every pixel its chance, and keeps outlines whole.
pub fn assign_labels<B: Backend>(
    backend: &B,
    store: &mut Store<'_>,
    unlabelled: &[usize],
    model: &Model,
    solved: &JointSolution,
    temperature: f32,
    rng: &mut Random,
) -> Result<f64> {
    let JointSolution { grid, joint, best, is_clean, .. } = solved;
    let is_soft = temperature >= f32::EPSILON;
    let (chances, bias) = if is_soft {
        joint.soften(&best.labels, temperature)
    } else {
        (best.labels.iter().map(|&label| label.into()).collect(), best.bias)
    };
    let (pulls, levels): (_, Vec<f32>) =
        (joint.pulls(&chances), unlabelled.iter().map(|_| logit(rng.random())).collect());
    let label = |example: usize, loaded: &Loaded| {
        let (index, frame) = (unlabelled.partition_point(|&other| other < example), loaded.pyramid.frame());
        if is_clean[index] {
            return Ok(Some(Mask::from_labels(frame.width, vec![BACKGROUND; frame.area()])));
        }
        let field = field_of(backend, model, &loaded.pyramid)?;
        let scores = backend.add(&field.scores, &backend.upload(&grid.spread(&pulls[index], bias, frame))?)?;
        let hard = backend.cut(&mut field.grid(backend)?, &scores)?.labels;
        if !is_soft {
            return Ok(Some(Mask::from_labels(frame.width, backend.download_labels(&hard)?)));
        }
        let cooled: Vec<f32> =
            backend.download(&scores, frame.area())?.iter().map(|score| score / temperature).collect();
        let pairwise = Pairwise::projected(field.pairwise.weights().map(|weight| weight / temperature));
        let odds = backend.mean_field(field.shape, &field.contrasts, pairwise, &backend.upload(&cooled)?, &hard)?;
        let labels = backend.download(&odds, frame.area())?.into_iter().map(|odds| u8::from(odds > levels[index]));
        Ok(Some(Mask::from_labels(frame.width, labels.collect())))
    };
    store.relabel(unlabelled, label)?;
    let wholes = || unlabelled.iter().map(|&example| store.summaries[example].whole);
    Ok(wholes().map(|whole| whole.counts.foreground as f64 / whole.rect.area() as f64).sum::<f64>()
        / unlabelled.len() as f64)
}
