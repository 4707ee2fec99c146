//! What training reports, as it goes and at its end.

use serde::{Deserialize, Serialize};

use super::Loss;
use crate::model::Model;

/// How far training has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// Every example is being read once, and this share of them is done.
    Reading(f64),
    /// The pretrained features of every example are being computed, and this share of them is done.
    Encoding(f64),
    /// The warm start is running, and about this share of all the work is done.
    WarmStart(f64),
    /// The epochs are running, and about this share of all the work is done.
    Epochs(f64),
    /// An epoch has ended.
    Epoch(Epoch),
    /// The rounds on unlabelled images are running, and this share of them is done.
    Unlabeled(f64),
    /// One of those rounds has ended.
    Round(Round),
}

/// The record of one epoch, or of one pass of the cutting-plane method.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// Its number, from 1.
    pub epoch: usize,
    /// The mean loss of its steps, for each pixel. After a pass, the best objective so far.
    pub objective: f64,
    /// The pooled IoU after it on the data that it is tuned on, which flatters it. None for strokes.
    pub held_out_iou: Option<f64>,
    /// After a pass: how far the objective may be above the least, as a share of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duality_gap: Option<f64>,
}

/// What was decided in a round, and how it came out. For several classes, it has the mean of their weights and shares.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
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
    /// The record of a round, from that of each class.
    pub(crate) fn of_classes(all: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| all.iter().map(figure).sum::<f64>() / all.len() as f64;
        Self {
            vote_correlation: mean(|own| own.vote_correlation.into()) as f32,
            graph_weight: mean(|own| own.graph_weight.into()) as f32,
            cardinality_weight: mean(|own| own.cardinality_weight),
            empty_share: mean(|own| own.empty_share),
            gap: all.iter().filter_map(|own| own.gap).reduce(f64::max),
            ..all[0]
        }
    }

    /// Whether most unlabelled images seem to hold no foreground, so that the labelled ones say nothing of their share.
    pub fn is_mostly_empty(&self) -> bool {
        self.empty_share > 0.5
    }
}

/// A model and how it came about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model.
    pub model: Model,
    /// Its pooled IoU, or the mean of its classes', on full masks that no part of it has seen, unless there are too few. With under about 30 images,
    /// it is that of a shorter run, since the model is trained on the test images too.
    pub held_out_iou: Option<f64>,
    /// The 90% confidence interval of that IoU, as an estimate for new images like the examples.
    pub held_out_interval: Option<[f64; 2]>,
    /// Whether it is that of a shorter run.
    pub is_from_shorter_run: bool,
    /// The examples that were tested on as wholes, by their index. With under five images, only parts of them are.
    pub held_out: Vec<usize>,
    /// Those that chose the epoch, the smoothing and the bias as wholes.
    pub tuned_on: Vec<usize>,
    /// Each loss that was used, with its number of examples.
    pub losses: Vec<(Loss, usize)>,
    /// Every epoch that was run.
    pub history: Vec<Epoch>,
    /// The number of unlabelled images, without copies of other examples.
    pub unlabeled: usize,
    /// Every round that was run on them.
    pub rounds: Vec<Round>,
    /// The round that the model is from. 0 when held-out data preferred the model of the labels alone.
    pub kept_round: usize,
}

impl Trained {
    /// The last of the cutting-plane learner's [gaps](Epoch::duality_gap).
    pub fn duality_gap(&self) -> Option<f64> {
        self.history.last()?.duality_gap
    }
}
