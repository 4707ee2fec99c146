//! What all jobs share: the choice of device, the rule for replacing files, and whom to tell.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;

use crate::backend::{BackendChoice, Device, Job};
use crate::gpu::Adapter;
use crate::io::{Entry, Seal, Writer};
use crate::learn::Progress;
use crate::model::{Model, Scale};
use crate::unary::patch_count;
use crate::{Cpu, Error, Result};

/// Any GPU repays its start on this many pixels, so no more headers are read.
const PLENTY_OF_PIXELS: usize = 1 << 26;

/// What a job has to say while it runs.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This device has been opened.
    Device(&'a Device),
    /// Something that the user should know.
    Note(&'a str),
    /// Something has gone wrong that does not touch the result.
    Warning(&'a str),
    /// One input of several has failed. The others go on.
    Failure(&'a str),
    /// Pretrained weights are being downloaded, and this share of them has arrived.
    Downloading(f64),
    /// The named work is running, and this share of it is done.
    Working(&'static str, f64),
    /// How far training has come.
    Training(Progress),
}

/// The setting in which jobs run.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    /// Where the per-pixel work runs.
    pub backend: BackendChoice,
    /// Whether models may be replaced, and files that holseg has not written or that have been changed since.
    pub overwrite: bool,
    /// Hears every event. If it breaks at [`Event::Training`], the job ends with [`Error::Cancelled`].
    pub observer: &'a dyn Fn(Event<'_>) -> ControlFlow<()>,
    /// Puts an interface's own spelling of options into notes and reports. [`Error`] says how they are written.
    pub reword: fn(&str) -> String,
}

impl Default for Runner<'_> {
    fn default() -> Self {
        let observer = &|_: Event<'_>| ControlFlow::Continue(());
        Self { backend: BackendChoice::Auto, overwrite: false, observer, reword: str::to_owned }
    }
}

impl Runner<'_> {
    pub(super) fn tell(&self, event: Event<'_>) {
        let _ = (self.observer)(event);
    }

    pub(super) fn worded(&self, message: impl Display) -> String {
        (self.reword)(&message.to_string())
    }

    pub(super) fn note(&self, message: impl Display) {
        self.tell(Event::Note(&self.worded(message)));
    }

    /// Opens the device for a job.
    pub fn open(&self, job: Job) -> Result<Device> {
        let passed_over =
            |adapter: &Adapter, error: &Error| self.note(format!("{} is passed over: {error}", adapter.name));
        let device = match self.backend {
            BackendChoice::Cpu => Device::Cpu(Cpu),
            BackendChoice::Gpu => Device::gpu(job)?,
            BackendChoice::Auto => Device::auto(job, &passed_over)?,
        };
        self.tell(Event::Device(&device));
        Ok(device)
    }

    /// What writes the outputs.
    pub fn writer(&self) -> Writer {
        Writer { overwrite: self.overwrite }
    }

    /// Checks the place of a report, a table or a sheet. Even where files may be replaced, a slip in a path must not
    /// cost a model.
    pub fn check_side_output(&self, path: &Path, seal: Seal) -> Result<()> {
        let is_missing = seal == Seal::Markup && !cfg!(feature = "reports");
        Error::usage_if(is_missing, "holseg was built without its feature `reports`")?;
        if path.is_file() && Model::load(path).is_ok() {
            return Err(Error::file(path, "is a model and would be overwritten"));
        }
        self.writer().check(path, seal)
    }
}

/// The pixels of some files at a model's scale, and the patches that a backbone would encode. Only headers are read.
pub fn job_size<'a>(entries: impl IntoIterator<Item = &'a Entry>, scale: Scale, has_backbone: bool) -> (usize, usize) {
    let (mut pixels, mut patches) = (0, 0);
    for size in entries.into_iter().filter_map(Entry::size) {
        let scaled = (size.pixels as f64 * f64::from(scale.factor()).powi(2)) as usize;
        pixels += scaled;
        patches += if has_backbone { patch_count(scaled) } else { 0 };
        if pixels >= PLENTY_OF_PIXELS {
            break;
        }
    }
    (pixels, patches)
}
