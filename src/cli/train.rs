//! `holseg train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use holseg::data::{ExampleFiles, Examples, check_writable, refuse_inputs};
use holseg::learn::Progress;
use holseg::model::{FeatureKind, Scale, UnaryKind};
use holseg::{Error, Loss, Metric, Result, Settings, Trained};
use serde_json::json;

use super::Global;
use super::device::{Device, on};
use super::labels::Labels;
use super::progress::Bar;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Learner {
    /// Stochastic subgradient steps
    #[default]
    Subgradient,
}

#[derive(clap::Args)]
pub struct Train {
    /// The training images: a folder, or one file
    #[arg(long, value_name = "PATH")]
    images: PathBuf,
    #[command(flatten)]
    labels: Labels,
    /// Images that hold no foreground and need no masks
    #[arg(long, value_name = "PATH")]
    negatives: Option<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace MODEL if it exists
    #[arg(long)]
    overwrite: bool,
    /// What to minimise
    #[arg(long, value_enum, default_value_t)]
    loss: Loss,
    /// What to fit smoothing and threshold to on held-out data [default: the loss's own metric]
    #[arg(long, value_enum, value_name = "METRIC")]
    tune_for: Option<Metric>,
    /// How a pixel's features are scored
    #[arg(long, value_enum, default_value_t)]
    unary: UnaryKind,
    /// The features of a pixel
    #[arg(long, value_enum, default_value_t)]
    features: FeatureKind,
    /// Work at this share of each side, above 0 and at most 1. The model remembers it
    #[arg(long, value_name = "F", default_value = "1")]
    scale: Scale,
    /// How the hinge is minimised
    #[arg(long, value_enum, default_value_t)]
    learner: Learner,
    /// Label each pixel by itself, without smoothing
    #[arg(long)]
    no_pairwise: bool,
    /// Never use a pixel's place in the frame
    #[arg(long)]
    no_position: bool,
    /// Run exactly N epochs after the warm start [default: until the held-out metric stops rising]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// Fixes every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// Trains behind a progress bar.
pub fn train_with_progress(
    device: &Device,
    examples: &impl Examples,
    settings: &Settings,
    log_epochs: bool,
) -> Result<Trained> {
    let bar = Bar::start();
    let show = |progress| match progress {
        Progress::Reading(done) => bar.set("reading", done),
        Progress::WarmStart(done) => bar.set("warm start", done),
        Progress::Epochs(done) => bar.set("training", done),
        Progress::Epoch(epoch) if log_epochs => {
            let held_out = epoch.held_out_iou.map_or(String::new(), |iou| format!(", held-out IoU {iou:.4}"));
            bar.note(format_args!("epoch {}: objective {:.4}{held_out}", epoch.epoch, epoch.objective));
        }
        Progress::Epoch(_) => {}
    };
    on!(device, |backend| holseg::train(backend, examples, settings, &show))
}

impl Train {
    pub(super) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        check_writable(&self.out)?;
        if !self.overwrite && self.out.exists() {
            return Err(Error::file(&self.out, "exists already; add --overwrite to replace it"));
        }
        let mut examples = ExampleFiles::open(&self.images, &self.labels.masks, &self.labels.coding())?;
        if let Some(negatives) = &self.negatives {
            examples.add_negatives(negatives)?;
        }
        refuse_inputs(&self.out, examples.paths())?;
        let settings = Settings {
            loss: self.loss,
            tune_for: self.tune_for,
            unary: self.unary,
            features: self.features,
            scale: self.scale,
            pairwise: !self.no_pairwise,
            position: !self.no_position,
            epochs: self.epochs.map(NonZeroUsize::get),
            seed: self.seed,
        };
        let device = global.backend.open()?;
        let trained = train_with_progress(&device, &examples, &settings, true)?;
        trained.model.save(&self.out)?;

        let (seconds, position) = (started.elapsed().as_secs_f64(), trained.model.bank().has_position());
        let held_out = trained
            .held_out_iou
            .map_or("unknown, with too little data to hold any out".into(), |iou| format!("{iou:.4}"));
        let scale = if self.scale == Scale::default() {
            String::new()
        } else {
            format!(" at scale {}; at full size it will be lower", self.scale.factor())
        };
        let text = format!(
            "held-out IoU {held_out}{scale}\nwrote {} in {seconds:.0} s (smoothing {:.2}, {} position features)",
            self.out.display(),
            trained.model.pairwise().strength(),
            if position { "with" } else { "without" },
        );
        let json = json!({
            "held_out_iou": trained.held_out_iou,
            "epochs": trained.history.len(),
            "seconds": seconds,
            "backend": device.name(),
            "loss": self.loss,
            "images": examples.count(),
            "position": position,
            "pairwise": trained.model.pairwise().weights(),
            "history": trained.history,
        });
        global.report(&json, &text)
    }
}
