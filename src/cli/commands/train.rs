//! `holseg train`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use holseg::Result;
use holseg::jobs::{TrainJob, TrainOptions, Training};
use holseg::learn::{Loss, Metric, Regularizer, Settings};
use serde_json::json;

use crate::cli::flags::{Labels, Profiling, SemiFlags, TrainingFlags};
use crate::cli::global::Global;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("semi")
    .args(["graph_distance", "foreground_fraction", "temperature"])
    .multiple(true)
    .requires("unlabeled"))]
pub struct Train {
    /// The training images: a folder, or one file
    #[arg(long, value_name = "PATH")]
    images: PathBuf,
    #[command(flatten)]
    labels: Labels,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Go on from MODEL.checkpoint, which an interrupted run with the same data and options has left
    #[arg(long)]
    resume: bool,
    /// Also write an HTML page with learning curves, metrics, and the errors on the best and worst images
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// What to minimise
    #[arg(long, value_enum, default_value_t)]
    loss: Loss,
    /// What to fit smoothing and threshold to on held-out data [default: the loss's own metric]
    #[arg(long, value_enum, value_name = "METRIC")]
    tune_for: Option<Metric>,
    /// The share of each box that is foreground; 1 takes boxes as masks [default: 0.6]
    #[arg(long, value_name = "R", allow_negative_numbers = true, requires = "boxes")]
    fullness: Option<f64>,
    /// Label each pixel by itself, without smoothing
    #[arg(long)]
    no_pairwise: bool,
    #[command(flatten)]
    training: TrainingFlags,
    /// Images without labels, to learn from as well
    #[arg(long, value_name = "PATH")]
    unlabeled: Option<PathBuf>,
    /// What the labels of unlabelled images are held to
    #[arg(long, value_enum, value_name = "R", default_value_t, requires = "unlabeled")]
    regularizer: Regularizer,
    #[command(flatten)]
    semi: SemiFlags,
    #[command(flatten)]
    profiling: Profiling,
}

impl Train {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        self.profiling.start();
        let Self { images, out, resume, report, loss, tune_for, fullness, unlabeled, .. } = self;
        let semi = self.semi.semi(self.regularizer);
        let settings = Settings { loss, tune_for, pairwise: !self.no_pairwise, semi, ..Settings::default() };
        let options =
            TrainOptions { fullness, graph_distance: self.semi.graph_distance, ..self.training.options(settings) };
        let job = TrainJob { images, labels: self.labels.files(), unlabeled, options, out, resume, report };
        let Training { trained, labelled, summary, seconds, device, .. } = global.run(|runner| job.run(runner))?;
        let classes = trained.model.classes();
        let mut json = json!({
            "held_out_iou": trained.held_out_iou,
            "held_out_interval": trained.held_out_interval,
            "held_out_images": trained.held_out.len(),
            "shorter_run": trained.is_from_shorter_run,
            "epochs": trained.history.len(),
            "seconds": seconds,
            "backend": device.name(),
            "loss": if let [(only, _)] = trained.losses[..] { only } else { loss },
            "losses": trained.losses.iter().copied().collect::<BTreeMap<_, _>>(),
            "duality_gap": trained.duality_gap(),
            "classes": classes.named().iter().skip(classes.scored().start.into()).map(|class| &class.name).collect::<Vec<_>>(),
            "images": labelled,
            "unlabeled": trained.unlabeled,
            "rounds": trained.rounds,
            "kept_round": trained.kept_round,
            "position": trained.model.bank().has_position(),
            "pairwise": trained.model.pairwise().weights(),
            "history": trained.history,
        });
        let mut text = summary.join("\n");
        self.profiling.append(&device, &mut json, &mut text)?;
        global.report(&json, &text)
    }
}
