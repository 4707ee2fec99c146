//! Training from files to a model file, with a checkpoint beside it.

use std::path::PathBuf;
use std::time::Instant;

use super::runner::job_size;
use super::summary::{summary, verdicts};
use super::{Event, Runner, TrainOptions};
use crate::backend::{Device, Job};
use crate::data::Examples;
use crate::io::{Claim, ExampleFiles, LabelFiles, Seal, WEIGHTS_FILE, check_writable, place_of, refuse_inputs};
use crate::learn::{Checkpoint, Progress, Trained, Trainer};
use crate::{Error, Result, with_backend};

/// Learns a model from images and their labels.
#[derive(Clone, Debug, Default)]
pub struct TrainJob {
    /// A folder of images, or one file.
    pub images: PathBuf,
    /// Where their labels are, and how to read them.
    pub labels: LabelFiles,
    /// Images without labels, to learn from as well.
    pub unlabeled: Option<PathBuf>,
    /// How to train.
    pub options: TrainOptions,
    /// The model file to write. Until then, the checkpoint has this path with `.checkpoint` added.
    pub out: PathBuf,
    /// Whether to go on from the checkpoint of an interrupted run.
    pub resume: bool,
    /// An HTML page to write, with learning curves, metrics and errors.
    pub report: Option<PathBuf>,
}

/// What a [`TrainJob`] has done.
#[non_exhaustive]
pub struct Training {
    /// The model, and how it came about.
    pub trained: Trained,
    /// The number of labelled images.
    pub labelled: usize,
    /// The outcome in a few lines.
    pub summary: Vec<String>,
    /// The time until the model was written.
    pub seconds: f64,
    /// Where it ran.
    pub device: Device,
}

impl TrainJob {
    /// Refuses what it can before any work is done, trains, and writes the model.
    pub fn run(&self, runner: &Runner<'_>) -> Result<Training> {
        let (started, settings) = (Instant::now(), self.options.complete()?);
        let checkpoint = self.out.with_added_extension("checkpoint");
        self.check_outputs(runner, &checkpoint)?;
        let mut examples = ExampleFiles::with_labels(&self.images, &self.labels)?;
        examples.require_foreground()?;
        settings.check_classes(examples.classes())?;
        let labelled = examples.count();
        if let Some(unlabeled) = &self.unlabeled {
            examples.add_unlabeled(unlabeled)?;
        }
        self.outputs(&checkpoint).try_for_each(|path| refuse_inputs(path, examples.paths()))?;
        self.report.as_deref().map(|path| runner.check_side_output(path, Seal::Markup)).transpose()?;
        let _claim = Claim::new(&self.out)?;
        // Another run may have ended while the labels were read.
        self.refuse_existing(runner)?;

        let (pixels, patches) = job_size(examples.images(), settings.scale, self.options.has_backbone());
        let searches = settings.searches(self.labels.trimaps.is_some() || self.labels.boxes.is_some());
        let device = runner.open(Job::Train { pixels, patches, searches })?;
        let trained = self.train_and_save(runner, &device, &examples, checkpoint)?;
        if self.unlabeled.is_some() {
            verdicts(&trained, settings.semi).iter().for_each(|verdict| runner.note(verdict));
        }
        let seconds = started.elapsed().as_secs_f64();
        let summary = summary(&trained, self.unlabeled.is_some(), &self.out, seconds);
        #[cfg(feature = "reports")]
        if let Some(path) = &self.report {
            let notes = examples.notes().into_iter().map(|note| runner.worded(note));
            let title = format!("holseg train: {}", self.out.display());
            let head = (title, summary.iter().cloned().chain(notes).collect());
            super::reports::write_training_page(runner, path, head, &device, (&examples, labelled), &trained)?;
        }
        Ok(Training { trained, labelled, summary, seconds, device })
    }

    fn outputs<'a>(&'a self, checkpoint: &'a PathBuf) -> impl Iterator<Item = &'a PathBuf> {
        [&self.out, checkpoint].into_iter().chain(&self.report)
    }

    /// The checks that need no label to be read.
    fn check_outputs(&self, runner: &Runner<'_>, checkpoint: &PathBuf) -> Result<()> {
        self.outputs(checkpoint).try_for_each(|path| check_writable(path))?;
        let is_taken = |report: &&PathBuf| [place_of(&self.out), place_of(checkpoint)].contains(&place_of(report));
        if let Some(report) = self.report.as_ref().filter(is_taken) {
            return Err(Error::file(report, "cannot be both the report and the model or its checkpoint"));
        }
        if let Some(folder) = &self.options.weights {
            let file = folder.join(WEIGHTS_FILE);
            self.outputs(checkpoint).try_for_each(|path| refuse_inputs(path, [&**folder, &file]))?;
        }
        self.refuse_existing(runner)
    }

    fn refuse_existing(&self, runner: &Runner<'_>) -> Result<()> {
        if !runner.overwrite && self.out.exists() {
            return Err(Error::file(&self.out, "exists already; add `overwrite=true` to replace it"));
        }
        Ok(())
    }

    fn train_and_save(
        &self,
        runner: &Runner<'_>,
        device: &Device,
        files: &ExampleFiles,
        path: PathBuf,
    ) -> Result<Trained> {
        let settings = &self.options.complete_with_backbone(runner)?;
        match (self.resume, path.exists(), path.display()) {
            (true, true, path) => runner.note(format!("going on from {path}")),
            (true, false, path) => runner.note(format!("there is no {path}, so training starts afresh")),
            (false, true, path) => runner.note(format!("starting afresh; `resume=true` would go on from {path}")),
            (false, false, _) => {}
        }
        let observer = &|progress| {
            if matches!(progress, Progress::Reading(1.0)) {
                files.notes().iter().for_each(|note| runner.note(note));
            }
            (runner.observer)(Event::Training(progress))
        };
        let interrupted = |cause: Error| match path.exists() {
            true => Error::Interrupted { cause: cause.into(), checkpoint: path.clone() },
            false => cause,
        };
        let checkpoint = Some(&Checkpoint { path: path.clone(), resume: self.resume });
        let trained = match with_backend!(*device, |backend| {
            Trainer::new(backend, settings).with_checkpoint(checkpoint).with_observer(observer).train(files)
        }) {
            Err(error @ (Error::Gpu(_) | Error::OutOfMemory(_))) => return Err(interrupted(error)),
            result => result?,
        };
        trained.model.save(&self.out).map_err(interrupted)?;
        if let Err(cause) = std::fs::remove_file(&path) {
            runner.tell(Event::Warning(&format!("{} cannot be removed: {cause}", path.display())));
        }
        Ok(trained)
    }
}
