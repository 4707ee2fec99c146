//! The first half of a round: the unlabelled images as one problem, with its weights set on held-out data.

use serde::{Deserialize, Serialize};

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::LabelStatistics;
use super::votes::Votes;
use crate::Result;
use crate::backend::{Backend, Link};
use crate::infer::{Count, Distance, Joint, JointLabels};
use crate::learn::Semi;
use crate::learn::select::HeldOut;
use crate::learn::set::Store;
use crate::model::Model;

/// Votes that correlate less than this with the labels are chance.
const MIN_CORRELATION: f32 = 0.3;
/// The weight of a link against a pixel's log odds, for each unit of that correlation.
const GRAPH_WEIGHT: f32 = 0.3;
/// What is left of that after a round. Once the net has learned what the neighbours know, their votes only blur.
const FADE: f32 = 0.6;
/// The weight of the count, over the expected count. At 20, a tenth too many pixels take 4 from every score.
const COUNT_WEIGHT: f64 = 20.0;
const STATED_COUNT_WEIGHT: f64 = 1000.0;
/// The IoU that its bias may cost the labelled images. A bias that costs more overrules what the model is sure of.
const MAX_HARM: f64 = 0.1;
/// The most images that are trained on and are asked that.
const MAX_WITNESSES: usize = 20;
/// The shares of a link's weight that are tried in turn, until the labelled data allows one. The count takes squares.
const RETREAT: [f32; 3] = [1.0, 0.25, 0.0];
/// What a regulariser may cost on held-out images beyond chance, since it is there for those that the model fails on.
const SLACK: f64 = 0.02;
/// Alignment counts with at least this many unlabelled images, and no fewer than there are labelled ones.
const MIN_IMAGES: usize = 20;

/// What was decided in a round, and how it came out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    /// Its number, from 1.
    pub round: usize,
    /// The correlation of the labelled images' labels with those of their neighbours.
    pub vote_correlation: f32,
    /// The weight of a link. 0 when there is no graph, or it does not suit the data.
    pub graph_weight: f32,
    /// The weight of the count, over the expected count. 0 likewise.
    pub cardinality_weight: f64,
    /// The share of the unlabelled images in which the model finds next to nothing.
    pub empty_share: f64,
    /// The share of their pixels that was labelled foreground.
    pub foreground_fraction: f64,
    /// How far the labels on the common grid may be from the best, as a share of the sizes of all scores.
    /// Unknown under the PASCAL distance.
    pub gap: Option<f64>,
    /// The pooled IoU on held-out data after it.
    pub held_out_iou: Option<f64>,
}

impl Round {
    /// Whether the count has less than its full weight.
    pub fn is_count_turned_down(&self) -> bool {
        self.cardinality_weight < COUNT_WEIGHT
    }

    /// Whether most unlabelled images seem to hold no foreground, so that the labelled ones say nothing of their share.
    pub fn is_mostly_empty(&self) -> bool {
        self.empty_share > 0.5
    }
}

/// The unlabelled images of a round, solved on the common grid.
pub struct JointSolution {
    pub coarse: CommonGrid,
    pub joint: Joint,
    pub best: JointLabels,
    /// For each image, whether what the model finds in it is taken for specks.
    pub is_clean: Vec<bool>,
    /// Whether the labelled images have their foreground in like places, and there are enough images to learn where.
    pub is_aligned: bool,
    pub round: Round,
}

pub fn solve<B: Backend>(
    store: &Store<'_>,
    held_out: &HeldOut<'_, B>,
    evidence: &LabelStatistics,
    model: &Model,
    unlabelled: &[usize],
    semi: Semi,
    number: usize,
) -> Result<JointSolution> {
    let (backend, Semi { regularizer, distance, foreground_fraction, .. }) = (held_out.backend, semi);
    let frame = |example: usize| store.summaries[example].whole.rect;
    let coarse = CommonGrid::covering(unlabelled.iter().map(|&example| frame(example)));
    let sketch = |examples: &[usize]| store.map(examples, |loaded| coarse.sketch(backend, model, loaded));
    let (sketches, probes) = (sketch(unlabelled)?, sketch(&evidence.held)?);
    let votes = Votes::new(store, evidence, coarse, &sketches)?;
    let all = |part: fn(&GridSample) -> &[f32]| sketches.iter().flat_map(part).copied().collect::<Vec<_>>();
    let (scores, weights, labelled) =
        (all(|sketch| &sketch.scores), all(|sketch| &sketch.weights), votes.labels[unlabelled.len()..].concat());
    let mut joint = Joint { shape: coarse.0, scores, weights, labelled, links: Vec::new(), distance, count: None };

    let mut is_clean: Vec<bool> = sketches.iter().map(|sketch| evidence.looks_empty(sketch.share)).collect();
    let empty_share = is_clean.iter().filter(|&&is_clean| is_clean).count() as f64 / is_clean.len() as f64;
    let mut round = Round { round: number, empty_share, vote_correlation: votes.of_neighbours, ..Round::default() };
    let trusts_share = foreground_fraction.is_some() || !round.is_mostly_empty();
    is_clean.iter_mut().for_each(|is_clean| *is_clean &= !trusts_share);

    // The PASCAL distance is weighed so that a pixel counts about as much as under Hamming's.
    let unit =
        if distance == Distance::Pascal { (evidence.usual_share * coarse.0.pixels() as f64) as f32 } else { 1.0 };
    let mut judge = held_out.search(store, model)?;
    let mut held_score = |weight: f32, bias: f32| {
        judge.score_with(|piece| {
            let probe = evidence.held.partition_point(|&example| example < piece.example);
            // An image of the graph has twice as many links as it chooses.
            let neighbours = votes.heard[probe].iter().map(|&other| (&votes.labels[other][..], 2.0 * unit * weight));
            coarse.spread(&distance.pull(&probes[probe].labels, neighbours), bias, frame(piece.example), piece.rect)
        })
    };
    let plain = held_score(0.0, 0.0)?;
    let least = plain - evidence.allowance(plain) - SLACK;
    for share in RETREAT.into_iter().filter(|_| regularizer.has_graph() && votes.of_neighbours >= MIN_CORRELATION) {
        round.graph_weight = share * FADE.powi(number as i32 - 1) * GRAPH_WEIGHT * votes.of_neighbours;
        if held_score(round.graph_weight, 0.0)? >= least {
            break;
        }
    }
    let weigh = |link: &Link| Link { weight: link.weight * unit * round.graph_weight, ..*link };
    joint.links = votes.links.iter().map(weigh).filter(|link| link.weight > 0.0).collect();

    let witnesses = sketch(&evidence.trained[..evidence.trained.len().min(MAX_WITNESSES)])?;
    let known_iou = |bias: f32| {
        let cells = witnesses
            .iter()
            .flat_map(|sketch| &sketch.scores)
            .zip(votes.labels[unlabelled.len()..].iter().flatten())
            .filter(|(_, label)| !label.is_nan());
        let [both, either] = cells.fold([0.0, 1e-9], |[both, either], (score, &label)| {
            let (on, label) = (f64::from(score + bias > 0.0), f64::from(label));
            [both + on * label, either + on.max(label)]
        });
        both / either
    };
    let expected = foreground_fraction.unwrap_or(evidence.expected_share(empty_share)) * joint.scores.len() as f64;
    for share in RETREAT.into_iter().filter(|&share| share == 0.0 || (regularizer.has_cardinality() && trusts_share)) {
        round.cardinality_weight =
            f64::from(share).powi(2) * foreground_fraction.map_or(COUNT_WEIGHT, |_| STATED_COUNT_WEIGHT);
        joint.count = (share > 0.0).then(|| Count { expected, weight: round.cardinality_weight / expected.max(1.0) });
        let best = joint.solve(backend)?;
        // A share that the user has stated need not be that of the labelled images.
        let is_trusted = best.bias == 0.0 || foreground_fraction.is_some();
        if is_trusted
            || (known_iou(best.bias) >= known_iou(0.0) - MAX_HARM
                && held_score(round.graph_weight, best.bias)? >= least)
        {
            round.gap = best.bound.map(|bound| (bound - best.value).max(0.0) / joint.scale());
            let is_aligned =
                votes.of_all >= MIN_CORRELATION && unlabelled.len() >= MIN_IMAGES.max(evidence.trained.len());
            return Ok(JointSolution { coarse, joint, best, is_clean, is_aligned, round });
        }
    }
    unreachable!("without a count there is no bias")
}
