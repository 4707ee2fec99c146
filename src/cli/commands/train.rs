//! `holseg train`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use holseg::backend::{Device, Job};
use holseg::data::Examples;
use holseg::io::{Claim, ExampleFiles, Seal, check_writable, place_of, refuse_inputs};
use holseg::learn::{Checkpoint, Epoch, Loss, Metric, Progress, Regularizer, Settings, Trained, train_with_checkpoint};
use holseg::{Error, Result};
use serde_json::json;

use crate::cli::Global;
use crate::cli::device::{Extent, on};
use crate::cli::flags::{Labels, Profiling, SemiFlags, TrainingFlags, round_line, verdicts};
use crate::cli::progress::Bar;
use crate::cli::report::{misuse, note};
use crate::cli::train_page::write_page;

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

/// What a run on the user's files has beyond one of the demo.
pub struct Logged<'a> {
    files: &'a ExampleFiles,
    checkpoint: &'a Checkpoint,
}

/// Trains behind a progress bar.
pub fn train_with_progress(
    device: &Device,
    examples: &impl Examples,
    settings: &Settings,
    logged: Option<Logged<'_>>,
) -> Result<Trained> {
    let (bar, log_epochs) = (Bar::start(), logged.is_some());
    let show = |progress| match progress {
        Progress::Reading(done) => {
            bar.set("reading", done);
            let notes = logged.iter().filter(|_| done == 1.0).flat_map(|logged| logged.files.notes());
            notes.for_each(|text| bar.note(format_args!("note: {text}")));
        }
        Progress::Encoding(done) => bar.set("encoding", done),
        Progress::WarmStart(done) => bar.set("warm start", done),
        Progress::Epochs(done) => bar.set("training", done),
        Progress::Epoch(Epoch { epoch, objective, duality_gap: Some(gap), .. }) if log_epochs && epoch % 10 == 0 => {
            bar.note(format_args!("pass {epoch}: objective {objective:.4}, duality gap {:.2}%", 100.0 * gap));
        }
        Progress::Epoch(Epoch { epoch, objective, held_out_iou, duality_gap: None }) if log_epochs => {
            let held_out = held_out_iou.map_or(String::new(), |iou| format!(", tuning IoU {iou:.4}"));
            bar.note(format_args!("epoch {epoch}: objective {objective:.4}{held_out}"));
        }
        Progress::Unlabeled(done) => bar.set("unlabelled", done),
        Progress::Round(round) if log_epochs => bar.note(round_line(&round)),
        Progress::Epoch(_) | Progress::Round(_) => {}
    };
    let checkpoint = logged.as_ref().map(|logged| logged.checkpoint);
    let trained = on!(device, |backend| train_with_checkpoint(backend, examples, settings, checkpoint, &show));
    trained.map_err(|error| match (error, checkpoint) {
        (error @ (Error::Gpu(_) | Error::OutOfMemory(_)), Some(checkpoint)) => with_way_on(error, checkpoint),
        (error, _) => error,
    })
}

/// Adds to an error that the work so far is not lost.
fn with_way_on(error: Error, Checkpoint { path, .. }: &Checkpoint) -> Error {
    if path.exists() {
        Error::Invalid(format!("{error}; {} is kept, so add --resume to go on", path.display()))
    } else {
        error
    }
}

/// What the test on held-out labels has shown.
fn held_out_line(trained: &Trained) -> String {
    let (Some(iou), Some([low, high])) = (trained.held_out_iou, trained.held_out_interval) else {
        return "held-out IoU unknown: there are too few full masks to test on; score some with `holseg eval`".into();
    };
    let tested = match trained.held_out.len() {
        0 => "unseen parts of the training images".into(),
        1 => "1 image".into(),
        count => format!("{count} images"),
    };
    let run = if trained.is_from_shorter_run { ", by a shorter run" } else { "" };
    format!("held-out IoU {iou:.4} on {tested}{run}; 90% interval for new images like these: {low:.2} to {high:.2}")
}

impl Train {
    fn refuse_existing(&self, global: Global) -> Result<()> {
        if !global.overwrite && self.out.exists() {
            return Err(Error::file(&self.out, "exists already; add --overwrite to replace it"));
        }
        Ok(())
    }

    pub(crate) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        self.profiling.start();
        let Self { loss, tune_for, fullness, .. } = self;
        if fullness.is_some() && !matches!(loss, Loss::Auto | Loss::Lbc | Loss::Fullness) {
            misuse("--fullness does not go with this --loss, which takes boxes as masks");
        }
        self.semi.check(&[self.regularizer]);
        let settings = self.training.complete(Settings {
            loss,
            tune_for,
            fullness: fullness.unwrap_or(Settings::default().fullness),
            pairwise: !self.no_pairwise,
            semi: self.semi.semi(self.regularizer),
            ..Settings::default()
        });
        let checkpoint = &Checkpoint { path: self.out.with_added_extension("checkpoint"), resume: self.resume };
        let outputs = || [&self.out, &checkpoint.path].into_iter().chain(&self.report);
        outputs().try_for_each(|path| check_writable(path))?;
        if let Some(report) = self
            .report
            .as_ref()
            .filter(|report| [&self.out, &checkpoint.path].into_iter().any(|other| place_of(report) == place_of(other)))
        {
            return Err(Error::file(report, "cannot be both the report and the model or its checkpoint"));
        }
        let weights = self.training.weights.paths();
        outputs().try_for_each(|path| refuse_inputs(path, weights.iter().map(PathBuf::as_path)))?;
        self.refuse_existing(global)?;
        let mut examples = ExampleFiles::with_labels(&self.images, &self.labels.files())?;
        examples.require_foreground()?;
        let labelled = examples.count();
        if let Some(unlabeled) = &self.unlabeled {
            examples.add_unlabeled(unlabeled)?;
        }
        outputs().try_for_each(|path| refuse_inputs(path, examples.paths()))?;
        self.report.as_deref().map(|path| global.check_side_output(path, Seal::Markup)).transpose()?;
        let _claim = Claim::new(&self.out)?;
        // Another run may have ended while the labels were read.
        self.refuse_existing(global)?;
        let Extent { pixels, patches } = Extent::of(examples.images(), settings.scale, self.training.has_backbone());
        let job = Job::Train { pixels, patches, searches: settings.searches(self.labels.are_weak()) };
        let (device, settings) = (global.backend.open(job)?, self.training.with_backbone(settings)?);
        match (self.resume, checkpoint.path.exists(), checkpoint.path.display()) {
            (true, true, path) => note(format_args!("note: going on from {path}")),
            (true, false, path) => note(format_args!("note: there is no {path}, so training starts afresh")),
            (false, true, path) => note(format_args!("note: starting afresh; --resume would go on from {path}")),
            (false, false, _) => {}
        }
        let trained =
            train_with_progress(&device, &examples, &settings, Some(Logged { files: &examples, checkpoint }))?;
        trained.model.save(&self.out).map_err(|error| with_way_on(error, checkpoint))?;
        if let Err(cause) = std::fs::remove_file(&checkpoint.path) {
            note(format_args!("warning: {} cannot be removed: {cause}", checkpoint.path.display()));
        }
        if self.unlabeled.is_some() {
            verdicts(&trained, settings.semi).iter().for_each(|verdict| note(format_args!("note: {verdict}")));
        }

        let (seconds, position) = (started.elapsed().as_secs_f64(), trained.model.bank().has_position());
        let name = |loss: Loss| loss.to_possible_value().expect("no loss is hidden").get_name().to_owned();
        let losses: Vec<_> =
            trained.losses.iter().map(|&(loss, images)| format!("{} on {images}", name(loss))).collect();
        let unlabeled =
            self.unlabeled.as_ref().map_or(String::new(), |_| format!(", with {} unlabelled", trained.unlabeled));
        let duality_gap = trained.history.last().and_then(|epoch| epoch.duality_gap);
        let gap = duality_gap.map_or(String::new(), |gap| {
            format!("; duality gap {:.2}% after {} passes", 100.0 * gap, trained.history.len())
        });
        let mut text = format!(
            "loss {} images{unlabeled}{gap}\n{}\n\
             wrote {} in {seconds:.0} s (smoothing {:.2}, {} position features)",
            losses.join(", "),
            held_out_line(&trained),
            self.out.display(),
            trained.model.pairwise().strength(),
            if position { "with" } else { "without" },
        );
        let mut json = json!({
            "held_out_iou": trained.held_out_iou,
            "held_out_interval": trained.held_out_interval,
            "held_out_images": trained.held_out.len(),
            "shorter_run": trained.is_from_shorter_run,
            "epochs": trained.history.len(),
            "seconds": seconds,
            "backend": device.name(),
            "loss": if let [(only, _)] = trained.losses[..] { only } else { self.loss },
            "losses": trained.losses.iter().map(|&(loss, images)| (name(loss), images)).collect::<BTreeMap<_, _>>(),
            "duality_gap": duality_gap,
            "images": labelled,
            "unlabeled": trained.unlabeled,
            "rounds": trained.rounds,
            "kept_round": trained.kept_round,
            "position": position,
            "pairwise": trained.model.pairwise().weights(),
            "history": trained.history,
        });
        if let Some(path) = &self.report {
            let facts = text.lines().map(str::to_owned).chain(examples.notes()).collect();
            let title = format!("holseg train: {}", self.out.display());
            on!(device, |backend| write_page(
                (global.writer(), path),
                backend,
                (&examples, labelled),
                &trained,
                title,
                facts
            ))?;
        }
        self.profiling.append(&device, &mut json, &mut text)?;
        global.report(&json, &text)
    }
}
