//! The page about a run of training.

use std::path::Path;

use super::Page;
use super::page::{Curve, SIDE};
use crate::data::{ConfusionMatrix, Evaluation, Example, Examples, ImageScore, Mask, VOID};
use crate::infer::Segmenter;
use crate::io::picture::{class_errors, thumbnail};
use crate::jobs::{Event, Runner};
use crate::learn::{Epoch, Trained};
use crate::{Device, Result};

/// The most images that are predicted for it.
const MAX_IMAGES: usize = 40;

/// The labels to score against. Nothing inside a box is known, so it is taken as full.
fn truth(example: &Example) -> Mask {
    let filled =
        |boxes| Mask::of_labelled_boxes(example.mask().frame(), boxes).with_gaps_as(VOID, example.image().gaps());
    example.annotation().boxes().map_or_else(|| example.mask().clone(), filled)
}

fn curves(trained: &Trained) -> Vec<Curve> {
    let is_solved = trained.history.iter().any(|epoch| epoch.duality_gap.is_some());
    let of_epochs = |title, figure: fn(&Epoch) -> Option<f64>| Curve {
        title,
        step: if is_solved { "pass" } else { "epoch" },
        points: trained.history.iter().filter_map(|epoch| Some((epoch.epoch as f64, figure(epoch)?))).collect(),
    };
    let rounds = trained.rounds.iter().filter_map(|round| Some((round.round as f64, round.held_out_iou?)));
    vec![
        of_epochs("Objective", |epoch| Some(epoch.objective)),
        of_epochs("IoU on the tuning data", |epoch| epoch.held_out_iou),
        of_epochs("Duality gap, as a share of the objective", |epoch| epoch.duality_gap),
        Curve { title: "The same with unlabelled images", step: "round", points: rounds.collect() },
    ]
}

/// Predicts the held-out images, or else some of the first `labelled` examples, and writes the page.
pub fn write_training_page(
    runner: &Runner<'_>,
    path: &Path,
    (title, facts): (String, Vec<String>),
    device: &Device,
    (examples, labelled): (&impl Examples, usize),
    trained: &Trained,
) -> Result<()> {
    let has_iou = !trained.held_out.is_empty() && !trained.is_from_shorter_run;
    let (all, subject) = match &trained.tuned_on[..] {
        _ if has_iou => (trained.held_out.clone(), "On images that no part of training has seen."),
        [] => ((0..labelled).collect(), "On training images."),
        tuned_on => (tuned_on.to_vec(), "On the images that the model was tuned on."),
    };
    let mut subject = subject.to_owned();
    let chosen: Vec<usize> = all.iter().copied().step_by(all.len().div_ceil(MAX_IMAGES)).collect();
    let (mut scores, mut pictures, mut has_boxes) = (Vec::new(), Vec::new(), false);
    let segmenter = Segmenter::new(device, &trained.model)?;
    let (classes, mut total) = (trained.model.classes(), ConfusionMatrix::new(trained.model.classes()));
    for &index in &chosen {
        runner.tell(Event::Working("report", scores.len() as f64 / chosen.len() as f64));
        let example = examples.load(index)?;
        let predicted = segmenter.predict(example.image())?.mask;
        let truth = truth(&example);
        let matrix = ConfusionMatrix::between(&predicted, &truth, classes)?;
        has_boxes |= example.annotation().boxes().is_some();
        total.add(&matrix);
        scores.push(ImageScore::of_classes(example.name().to_owned(), &matrix, classes));
        pictures.push(thumbnail(&class_errors(Some(example.image()), &predicted, &truth, classes), SIDE));
    }
    if !has_iou {
        subject += match classes.is_named() {
            true => " The model has learned from them, so these figures flatter it.",
            false => " Their scores would not be those of new images, so only the errors are shown.",
        };
    }
    if has_boxes {
        subject += " Boxes are drawn as if they were full, so a true outline has misses in their corners.";
    }
    let (evaluation, picture) =
        (&Evaluation::new(scores).with_classes(total, classes), &|index: usize| Ok(pictures[index].clone()));
    Page { title, facts, curves: curves(trained), subject: &subject, evaluation, has_iou, picture }
        .write(runner.writer(), path)
}
