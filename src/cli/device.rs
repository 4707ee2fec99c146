//! The choice of backend.

use holseg::backend::{Device, Job};
use holseg::data::Entry;
use holseg::model::Scale;
use holseg::{Backend, Cpu, Result};
use rayon::prelude::*;

use super::note;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// A hardware GPU if there is one and the job is large enough to gain from it, else the CPU
    #[default]
    Auto,
    /// Any wgpu adapter, a software one included
    Gpu,
    /// The native CPU path
    Cpu,
}

/// Evaluates an expression with `$backend` bound to the device's backend.
macro_rules! on {
    ($device:expr, |$backend:ident| $work:expr) => {
        match &$device {
            holseg::backend::Device::Cpu($backend) => $work,
            holseg::backend::Device::Gpu(gpu) => {
                let $backend = &**gpu;
                $work
            }
        }
    };
}
pub(super) use on;

/// The pixels of some files at a model's scale, by their headers. One that cannot be read has none.
pub fn pixels_of<'a>(entries: impl IntoIterator<Item = &'a Entry>, scale: Scale) -> usize {
    let entries: Vec<&Entry> = entries.into_iter().collect();
    let pixels: usize = entries.par_iter().filter_map(|entry| entry.size()).map(|size| size.pixels).sum();
    (pixels as f64 * f64::from(scale.factor()).powi(2)) as usize
}

/// The job of an experiment, which trains so many models that any GPU repays its start.
pub fn many_trainings(has_backbone: bool) -> Job {
    Job::Train { pixels: usize::MAX, has_backbone }
}

impl Choice {
    /// The CPU, for work that has no GPU form. Says so.
    pub fn cpu_for(self, work: &str) -> Device {
        let reason = if self == Self::Gpu { format!(", since {work} has no GPU form") } else { String::new() };
        note(format_args!("backend: {}{reason}", Cpu.describe()));
        Device::Cpu(Cpu)
    }

    /// Opens the backend for a job, and says which it is.
    pub fn open(self, job: Job) -> Result<Device> {
        let device = match self {
            Self::Cpu => Device::Cpu(Cpu),
            Self::Gpu => Device::gpu(job)?,
            Self::Auto => Device::auto(job, &|adapter, error| {
                note(format_args!("note: {} is passed over: {error}", adapter.name))
            })?,
        };
        note(format_args!("backend: {}", device.describe()));
        Ok(device)
    }
}
