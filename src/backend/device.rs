//! Choosing a backend for a job.

use std::sync::Arc;

use super::check::check_quickly;
use super::gpu::shaders_for;
use super::{Backend, Cpu, Job};
use crate::gpu::{Adapter, Gpu, adapters};
use crate::{Error, Result, profile};

/// Which backend a user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum BackendChoice {
    /// A hardware GPU if there is one and the job is large enough to gain from it, else the CPU
    #[default]
    Auto,
    /// Any wgpu adapter, a software one included
    Gpu,
    /// The native CPU path
    Cpu,
}

/// Evaluates an expression with a name bound to the [`Backend`] of a [`Device`], whichever that is.
#[macro_export]
macro_rules! with_backend {
    ($device:expr, |$backend:ident| $work:expr) => {
        match &$device {
            $crate::Device::Cpu($backend) => $work,
            $crate::Device::Gpu(gpu) => {
                let $backend = &**gpu;
                $work
            }
        }
    };
}

/// A backend that is chosen when the program runs. Clones share it.
#[derive(Clone)]
pub enum Device {
    /// The native path.
    Cpu(Cpu),
    /// An open adapter.
    Gpu(Arc<Gpu>),
}

impl Device {
    /// The backend that should be faster at a job, by a rule on its size and the kind of adapter. Nothing is timed, so
    /// the same job on the same machine always gets the same backend.
    ///
    /// An adapter that cannot be opened, cannot compile the kernels or fails a quick check of them is passed over, and
    /// `passed_over` hears why.
    ///
    /// ```
    /// use holseg::backend::{Device, Job};
    ///
    /// let one_small_image = Job::Predict { pixels: 640 * 480, patches: 0 };
    /// assert_eq!(Device::auto(one_small_image, &|_, _| {})?.name(), "cpu");
    /// # Ok::<(), holseg::Error>(())
    /// ```
    pub fn auto(job: Job, passed_over: &dyn Fn(&Adapter, &Error)) -> Result<Self> {
        // Even listing the adapters takes longer than a small job.
        let adapters = if job.repays(true) { adapters() } else { Vec::new() };
        Self::first_fit(job, &adapters, Gpu::open, passed_over)
    }

    fn first_fit(
        job: Job,
        adapters: &[Adapter],
        open: impl Fn(&Adapter) -> Result<Gpu>,
        passed_over: &dyn Fn(&Adapter, &Error),
    ) -> Result<Self> {
        for adapter in adapters.iter().filter(|adapter| adapter.is_hardware() && job.repays(adapter.is_discrete())) {
            match open(adapter).and_then(|gpu| checked(prepared(gpu, job)?, job)) {
                Err(error @ (Error::Gpu(_) | Error::OutOfMemory(_))) => passed_over(adapter, &error),
                result => return result.map(|gpu| Self::Gpu(Arc::new(gpu))),
            }
        }
        Ok(Self::Cpu(Cpu))
    }

    /// The likely fastest adapter, a software one if there is no other, with the kernels of a job compiled.
    pub fn gpu(job: Job) -> Result<Self> {
        Ok(Self::Gpu(Arc::new(prepared(Gpu::new()?, job)?)))
    }

    /// `cpu` or `gpu`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(_) => "gpu",
        }
    }

    /// What to call it in a report.
    pub fn describe(&self) -> String {
        with_backend!(*self, |backend| backend.describe())
    }
}

fn prepared(gpu: Gpu, job: Job) -> Result<Gpu> {
    let _stage = profile::stage("compiling kernels");
    gpu.compile(&shaders_for(job)).map(|()| gpu)
}

fn checked(gpu: Gpu, job: Job) -> Result<Gpu> {
    let _stage = profile::stage("checking kernels");
    match check_quickly(&gpu, job)?.into_iter().find(|check| !check.passed) {
        Some(check) => Err(Error::Gpu(format!("its kernel {} disagrees with the CPU", check.name))),
        None => Ok(gpu),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::backend::job::MIN_PREDICTED_PIXELS;
    use crate::gpu::Fault;
    use crate::unary::patch_count;

    const MANY: Job = Job::Predict { pixels: 1 << 28, patches: 0 };

    /// The backend for a job if this machine's adapter were of some kind, and the notes on the way.
    fn chosen(job: Job, kind: &'static str, fault: Option<Fault>) -> (&'static str, Vec<String>) {
        let (mut adapter, notes) = (Gpu::first_adapter().unwrap(), RefCell::new(Vec::new()));
        adapter.kind = kind;
        let open =
            |adapter: &Adapter| Gpu::open(adapter).inspect(|gpu| fault.into_iter().for_each(|fault| gpu.inject(fault)));
        let device = Device::first_fit(job, &[adapter], open, &|_, error| notes.borrow_mut().push(error.to_string()));
        (device.unwrap().name(), notes.into_inner())
    }

    #[test]
    fn only_a_large_job_on_hardware_gets_the_gpu() {
        let predict = |pixels, patches| Job::Predict { pixels, patches };
        let train = |pixels, searches| Job::Train { pixels, patches: 0, searches };
        for (job, kind, expected) in [
            (MANY, "software", "cpu"),
            (Job::Messages, "discrete", "cpu"),
            (predict(640 * 480, 0), "discrete", "cpu"),
            (predict(640 * 480, patch_count(640 * 480)), "discrete", "cpu"),
            (predict(100 * 64 * 64, 100 * patch_count(64 * 64)), "integrated", "gpu"),
            (predict(MIN_PREDICTED_PIXELS, 0), "integrated", "cpu"),
            (predict(MIN_PREDICTED_PIXELS, 0), "discrete", "gpu"),
            (train(64 * 64, false), "discrete", "cpu"),
            (train(1 << 28, true), "integrated", "cpu"),
            (train(1 << 28, false), "integrated", "gpu"),
        ] {
            assert_eq!(chosen(job, kind, None), (expected, Vec::new()), "{job:?} on {kind}");
        }
    }

    #[test]
    fn a_broken_adapter_gives_way_to_the_cpu_with_a_note() {
        for (fault, cause) in [
            (Fault::NoKernels, "cannot compile"),
            (Fault::WrongUploads, "disagrees with the CPU"),
            (Fault::OutOfMemoryAbove(0), "no room"),
            (Fault::Lost, "the GPU failed"),
        ] {
            let (name, notes) = chosen(MANY, "discrete", Some(fault));
            assert!(name == "cpu" && notes.len() == 1 && notes[0].contains(cause), "{fault:?}: {name}, {notes:?}");
        }
    }
}
