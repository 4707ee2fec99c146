//! The flags for unlabelled images, and what the user is told about them.

use holseg::Trained;
use holseg::infer::Distance;
use holseg::learn::{Regularizer, Round, Semi};

use crate::cli::report::misuse;

/// What `train` and `reproduce semi` share.
#[derive(clap::Args)]
pub struct SemiFlags {
    /// How the graph compares the labels of two images [default: hamming]
    #[arg(long, value_enum, value_name = "D")]
    graph_distance: Option<Distance>,
    /// The foreground's share of the unlabelled images [default: that of the labelled ones, unless most look empty]
    #[arg(long, value_name = "F", allow_negative_numbers = true)]
    foreground_fraction: Option<f64>,
    /// How soft the labels of unlabelled images are: 0 for hard ones, 1 for the model's own odds
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    temperature: f32,
}

impl SemiFlags {
    /// Ends the program as wrong usage if none of these regularizers reads a flag that was given.
    pub fn check(&self, regularizers: &[Regularizer]) {
        if self.graph_distance.is_some() && !regularizers.iter().any(|regularizer| regularizer.has_graph()) {
            misuse("--graph-distance goes with a regularizer that has the graph");
        }
        if self.foreground_fraction.is_some() && !regularizers.iter().any(|regularizer| regularizer.has_cardinality()) {
            misuse("--foreground-fraction goes with a regularizer that has cardinality");
        }
    }

    pub fn semi(&self, regularizer: Regularizer) -> Semi {
        Semi {
            regularizer,
            distance: self.graph_distance.unwrap_or_default(),
            foreground_fraction: self.foreground_fraction,
            temperature: self.temperature,
        }
    }
}

pub fn round_line(round: &Round) -> String {
    let gap = round.gap.map_or(String::new(), |gap| format!(", gap {gap:.1e}"));
    let held_out = round.held_out_iou.map_or(String::new(), |iou| format!(", tuning IoU {iou:.4}"));
    format!(
        "round {}: graph {:.2}, cardinality {}, foreground {:.2}%{gap}{held_out}",
        round.round,
        round.graph_weight,
        round.cardinality_weight,
        100.0 * round.foreground_fraction
    )
}

/// What training has turned down, and why.
pub fn verdicts(trained: &Trained, semi: Semi) -> Vec<String> {
    let (rounds, mut notes) = (&trained.rounds, Vec::new());
    if rounds.is_empty() {
        return vec!["every unlabelled image is also a labelled one, so none was added".into()];
    }
    let count = |is_so: &dyn Fn(&Round) -> bool| rounds.iter().filter(|round| is_so(round)).count();
    let is_empty = |round: &Round| round.is_mostly_empty() && semi.foreground_fraction.is_none();
    let mut tell = |times: usize, what: &str| {
        notes.extend((times > 0).then(|| format!("in {times} of {} rounds, {what}", rounds.len())))
    };
    let empty = "most unlabelled images looked empty, so no share of foreground was assumed and their specks were \
                 taken for background; --foreground-fraction states a share";
    tell(count(&is_empty), empty);
    if semi.regularizer.has_graph() {
        let is_off = |round: &Round| round.graph_weight == 0.0;
        tell(count(&is_off), "the graph regularizer was turned off, since it did not suit the labelled images");
    }
    if semi.regularizer.has_cardinality() {
        let is_off = |round: &Round| round.is_count_turned_down() && !is_empty(round);
        tell(count(&is_off), "the cardinality regularizer was turned down, since it did harm on the labelled images");
    }
    match trained.kept_round {
        0 => notes.push("no round was shown to help, so the model is that of the labels alone".into()),
        kept if kept < rounds.len() => {
            notes.push(format!("later rounds did no better, so the model is that of round {kept}"))
        }
        _ => {}
    }
    notes
}
