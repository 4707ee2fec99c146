//! The choice of backend.

use holseg::gpu::adapters;
use holseg::{Backend, Cpu, Gpu, Result};

use super::note;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// A hardware GPU if there is one, else the CPU
    #[default]
    Auto,
    /// Any wgpu adapter, a software one included
    Gpu,
    /// The native CPU path
    Cpu,
}

pub enum Device {
    Cpu(Cpu),
    Gpu(Box<Gpu>),
}

/// Evaluates an expression with `$backend` bound to the device's backend.
macro_rules! on {
    ($device:expr, |$backend:ident| $work:expr) => {
        match &$device {
            $crate::cli::device::Device::Cpu($backend) => $work,
            $crate::cli::device::Device::Gpu(gpu) => {
                let $backend = &**gpu;
                $work
            }
        }
    };
}
pub(super) use on;

impl Choice {
    /// The CPU, for work that has no GPU form. Says so.
    pub fn cpu_for(self, work: &str) -> Device {
        let reason = if self == Self::Gpu { format!(", since {work} has no GPU form") } else { String::new() };
        note(format_args!("backend: {}{reason}", Cpu.describe()));
        Device::Cpu(Cpu)
    }

    /// Opens the backend and says which it is.
    pub fn open(self) -> Result<Device> {
        let gpu = match self {
            Self::Cpu => None,
            Self::Gpu => Some(Gpu::new()?),
            Self::Auto => {
                let mut hardware = adapters().into_iter().filter(|adapter| adapter.is_hardware());
                hardware.find_map(|adapter| {
                    Gpu::open(&adapter).inspect_err(|error| note(format_args!("warning: {error}"))).ok()
                })
            }
        };
        let device = gpu.map_or(Device::Cpu(Cpu), |gpu| Device::Gpu(Box::new(gpu)));
        note(format_args!("backend: {}", on!(device, |backend| backend.describe())));
        Ok(device)
    }
}

impl Device {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(_) => "gpu",
        }
    }
}
