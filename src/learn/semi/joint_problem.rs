//! The first half of a round: labelling all unlabelled images as one problem, on the common grid. Each of several
//! classes is such a problem, against the best of the others.

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::LabelStatistics;
use super::votes::Votes;
use crate::backend::{Backend, Link};
use crate::data::FOREGROUND;
use crate::infer::{Count, Distance, Joint};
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

/// What the regularisers add to the scores of one class, on the grid.
pub struct Pull {
    /// For each image.
    pub by_links: Vec<Vec<f32>>,
    /// The same everywhere.
    pub by_count: f32,
}

pub struct JointSolution {
    pub grid: CommonGrid,
    /// One for each plane of the model.
    pub pulls: Vec<Pull>,
    /// For each image, whether what the model finds in it is taken for specks.
    pub is_clean: Vec<bool>,
    pub round: Round,
}

/// What the problems of all classes are made from.
struct Images<'a> {
    labelled: &'a LabelStatistics,
    grid: CommonGrid,
    unlabelled: Vec<GridSample>,
    held: Vec<GridSample>,
    votes: Votes,
}

/// The errors of some images on the grid, with a bias on their scores.
fn errors_with(bias: f32, scores: &[Vec<f32>], truths: &[Vec<f32>]) -> Errors {
    let of_image = |(scores, truth): (&Vec<f32>, &Vec<f32>)| {
        let cells = scores.iter().zip(truth).filter(|(_, label)| !label.is_nan());
        cells.fold([0.0; 2], |[wrong, union], (score, &label)| {
            let (is_on, is_true) = (score + bias > 0.0, label > 0.0);
            [wrong + f64::from(is_on != is_true), union + f64::from(is_on || is_true)]
        })
    };
    Errors(scores.iter().zip(truths).map(of_image).collect())
}

/// Solves the problem of each class for the round of some number.
pub fn solve<B: Backend>(
    run: &Run<'_, '_, B>,
    labelled: &LabelStatistics,
    model: &Model,
    unlabelled: &[usize],
    number: usize,
) -> Result<JointSolution> {
    let (backend, store, semi) = (run.trainer.backend, &run.set.store, run.trainer.settings.semi);
    let grid = CommonGrid::covering(unlabelled.iter().map(|&example| store.summaries[example].whole.rect));
    let sample = |examples: &[usize]| store.map(examples, |loaded| grid.sample(backend, model, loaded));
    let (unlabelled, is_counted) =
        (sample(unlabelled)?, semi.regularizer.has_cardinality() && semi.foreground_fraction.is_none());
    let (votes, held) =
        (Votes::new(store, labelled, grid, &unlabelled)?, sample(if is_counted { &labelled.held } else { &[] })?);
    let images = Images { labelled, grid, unlabelled, held, votes };
    let solved = model.classes.with_planes().map(|class| images.solve(backend, semi, class, number));
    let (pulls, rounds): (Vec<Pull>, Vec<Round>) = solved.collect::<Result<_>>()?;
    let round = Round::of_classes(&rounds);
    // Only one foreground can be absent from an image, and leave nothing else in its place.
    let cleans = pulls.len() == 1 && round.is_mostly_empty() && semi.foreground_fraction.is_none();
    let looks_empty = |sample: &GridSample| labelled.looks_empty(FOREGROUND, sample.share(FOREGROUND));
    let is_clean = images.unlabelled.iter().map(|sample| cleans && looks_empty(sample)).collect();
    Ok(JointSolution { grid, pulls, is_clean, round })
}

impl Images<'_> {
    /// Weighs the regularisers for a class, and solves.
    fn solve<B: Backend>(&self, backend: &B, semi: Semi, class: u8, number: usize) -> Result<(Pull, Round)> {
        let Semi { regularizer, distance, foreground_fraction: stated, temperature } = semi;
        let Self { labelled, grid, unlabelled: samples, votes, .. } = self;
        let (known, usual_share) = (votes.known(class), labelled.usual_share(class));
        let (of_trained, of_held) = known.split_at(labelled.trained.len());
        let empty = samples.iter().filter(|sample| labelled.looks_empty(class, sample.share(class)));
        let (empty_share, vote_correlation) =
            (empty.count() as f64 / samples.len() as f64, votes.correlation(class, samples));
        let mut round = Round { round: number, empty_share, vote_correlation, ..Round::default() };
        if regularizer.has_graph() && vote_correlation >= MIN_CORRELATION {
            round.graph_weight = GRAPH_WEIGHT * vote_correlation / number as f32;
        }
        if regularizer.has_cardinality() && (stated.is_some() || !round.is_mostly_empty()) {
            round.cardinality_weight = stated.map_or(COUNT_WEIGHT, |_| STATED_COUNT_WEIGHT);
        }

        // The PASCAL distance is weighed so that a pixel counts about as much as under Hamming's.
        let unit = if distance == Distance::Pascal { (usual_share * grid.0.pixels() as f64) as f32 } else { 1.0 };
        let weigh = |link: &Link| Link { weight: link.weight * unit * round.graph_weight, ..*link };
        let margins =
            |samples: &[GridSample]| samples.iter().map(|sample| sample.margins(class)).collect::<Result<Vec<_>>>();
        // Images that look empty must not be made to hold any foreground.
        let expected = stated.unwrap_or(usual_share * (1.0 - empty_share)) * (samples.len() * grid.0.pixels()) as f64;
        let count = Count { expected, weight: round.cardinality_weight / expected.max(1.0) };
        let mut joint = Joint {
            shape: grid.0,
            scores: margins(samples)?.concat(),
            weights: samples.iter().flat_map(|sample| &sample.weights).copied().collect(),
            labelled: of_trained.concat(),
            links: votes.links.iter().map(weigh).filter(|link| link.weight > 0.0).collect(),
            distance,
            count: (count.weight > 0.0).then_some(count),
        };
        let mut best = joint.solve(backend)?;
        // A count whose bias clearly harms the held-out images would overrule a model that is right.
        if stated.is_none() && best.bias != 0.0 {
            let held = margins(&self.held)?;
            if errors_with(0.0, &held, of_held).clearly_beats(&errors_with(best.bias, &held, of_held)) {
                (joint.count, round.cardinality_weight) = (None, 0.0);
                best = joint.solve(backend)?;
            }
        }
        round.gap = best.bound.map(|bound| (bound - best.value).max(0.0) / joint.scale());
        let (chances, by_count) = if temperature >= f32::EPSILON {
            joint.soften(&best.labels, temperature)
        } else {
            (best.labels.iter().map(|&label| label.into()).collect(), best.bias)
        };
        Ok((Pull { by_links: joint.pulls(&chances), by_count }, round))
    }
}
