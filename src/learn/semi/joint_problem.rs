//! The first half of a round: labelling all unlabelled images as one problem, on the common grid.

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::LabelStatistics;
use super::votes::Votes;
use crate::backend::{Backend, Link};
use crate::infer::{Count, Distance, Joint, JointLabels};
use crate::learn::run::Run;
use crate::learn::select::{Errors, MIN_CORRELATION};
use crate::learn::{Round, Semi};
use crate::{Model, Result};

/// The weight of a link against a pixel's log odds in the first round, for each unit of the votes' correlation. It then falls,
/// since votes only blur once the net has learned what the neighbours know.
const GRAPH_WEIGHT: f32 = 0.3;
/// The weight of the count, over the expected count. At 20, each tenth beyond its leeway takes 4 from every score.
const COUNT_WEIGHT: f64 = 20.0;
/// The same for a share that the user has stated.
const STATED_COUNT_WEIGHT: f64 = 1000.0;

pub struct JointSolution {
    pub grid: CommonGrid,
    pub joint: Joint,
    pub best: JointLabels,
    /// For each image, whether what the model finds in it is taken for specks.
    pub is_clean: Vec<bool>,
    pub round: Round,
}

/// The errors of some images on the grid, with a bias on their scores.
fn errors_with(bias: f32, samples: &[GridSample], truths: &[Vec<f32>]) -> Errors {
    let of_image = |(sample, truth): (&GridSample, &Vec<f32>)| {
        let cells = sample.scores.iter().zip(truth).filter(|(_, label)| !label.is_nan());
        cells.fold([0.0; 2], |[wrong, union], (score, &label)| {
            let (is_on, is_true) = (score + bias > 0.0, label > 0.0);
            [wrong + f64::from(is_on != is_true), union + f64::from(is_on || is_true)]
        })
    };
    Errors(samples.iter().zip(truths).map(of_image).collect())
}

/// Weighs the regularisers for the round of some number, and solves.
pub fn solve<B: Backend>(
    run: &Run<'_, '_, B>,
    labelled: &LabelStatistics,
    model: &Model,
    unlabelled: &[usize],
    number: usize,
) -> Result<JointSolution> {
    let (backend, store) = (run.trainer.backend, &run.set.store);
    let Semi { regularizer, distance, foreground_fraction: stated, .. } = run.trainer.settings.semi;
    let grid = CommonGrid::covering(unlabelled.iter().map(|&example| store.summaries[example].whole.rect));
    let sample = |examples: &[usize]| store.map(examples, |loaded| grid.sample(backend, model, loaded));
    let samples = sample(unlabelled)?;
    let votes = Votes::new(store, labelled, grid, &samples)?;
    let (of_trained, of_held) = votes.known.split_at(labelled.trained.len());

    let mut is_clean: Vec<bool> = samples.iter().map(|sample| labelled.looks_empty(sample.share)).collect();
    let empty_share = is_clean.iter().filter(|&&is_clean| is_clean).count() as f64 / is_clean.len() as f64;
    let mut round = Round { round: number, empty_share, vote_correlation: votes.correlation, ..Round::default() };
    let trusts_share = stated.is_some() || !round.is_mostly_empty();
    is_clean.iter_mut().for_each(|is_clean| *is_clean &= !trusts_share);
    if regularizer.has_graph() && votes.correlation >= MIN_CORRELATION {
        round.graph_weight = GRAPH_WEIGHT * votes.correlation / number as f32;
    }
    if regularizer.has_cardinality() && trusts_share {
        round.cardinality_weight = stated.map_or(COUNT_WEIGHT, |_| STATED_COUNT_WEIGHT);
    }

    // The PASCAL distance is weighed so that a pixel counts about as much as under Hamming's.
    let unit = if distance == Distance::Pascal { (labelled.usual_share * grid.0.pixels() as f64) as f32 } else { 1.0 };
    let weigh = |link: &Link| Link { weight: link.weight * unit * round.graph_weight, ..*link };
    let all = |part: fn(&GridSample) -> &[f32]| samples.iter().flat_map(part).copied().collect::<Vec<_>>();
    // Images that look empty must not be made to hold any foreground.
    let expected =
        stated.unwrap_or(labelled.usual_share * (1.0 - empty_share)) * (samples.len() * grid.0.pixels()) as f64;
    let count = Count { expected, weight: round.cardinality_weight / expected.max(1.0) };
    let mut joint = Joint {
        shape: grid.0,
        scores: all(|sample| &sample.scores),
        weights: all(|sample| &sample.weights),
        labelled: of_trained.concat(),
        links: votes.links.iter().map(weigh).filter(|link| link.weight > 0.0).collect(),
        distance,
        count: (count.weight > 0.0).then_some(count),
    };
    let mut best = joint.solve(backend)?;
    // A count whose bias clearly harms the held-out images would overrule a model that is right.
    if stated.is_none() && best.bias != 0.0 {
        let held = sample(&labelled.held)?;
        if errors_with(0.0, &held, of_held).clearly_beats(&errors_with(best.bias, &held, of_held)) {
            (joint.count, round.cardinality_weight) = (None, 0.0);
            best = joint.solve(backend)?;
        }
    }
    round.gap = best.bound.map(|bound| (bound - best.value).max(0.0) / joint.scale());
    Ok(JointSolution { grid, joint, best, is_clean, round })
}
