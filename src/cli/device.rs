//! The choice of backend.

use holseg::backend::{Backend, Device, Job};
use holseg::io::Entry;
use holseg::model::Scale;
use holseg::unary::patch_count;
use holseg::{Cpu, Result};

use super::report::note;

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
pub(crate) use on;

/// Any GPU repays its start on this many pixels, so no more headers are read.
const PLENTY_OF_PIXELS: usize = 1 << 26;

/// The size of a job on some files.
#[derive(Default)]
pub struct Extent {
    pub pixels: usize,
    pub patches: usize,
}

impl Extent {
    /// At a model's scale, by the files' headers. One that cannot be read counts nothing.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>, scale: Scale, has_backbone: bool) -> Self {
        let mut total = Self::default();
        for size in entries.into_iter().filter_map(Entry::size) {
            let pixels = (size.pixels as f64 * f64::from(scale.factor()).powi(2)) as usize;
            total.pixels += pixels;
            total.patches += if has_backbone { patch_count(pixels) } else { 0 };
            if total.pixels >= PLENTY_OF_PIXELS {
                break;
            }
        }
        total
    }
}

/// The job of an experiment, which trains so many models that any GPU repays its start.
pub fn many_trainings(has_backbone: bool, searches: bool) -> Job {
    Job::Train { pixels: PLENTY_OF_PIXELS, patches: has_backbone.into(), searches }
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
