//! The options of every command, and the printing of its result.

use std::io::{ErrorKind, Write};
use std::ops::ControlFlow;

use holseg::backend::{BackendChoice, Job};
use holseg::io::Writer;
use holseg::jobs::{Event, Runner};
use holseg::{Cpu, Device, Error, Result};
use serde::Serialize;

use super::progress::Bar;
use super::report::{note, with_flags};

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Where the per-pixel work runs
    #[arg(long, global = true, value_enum, default_value_t)]
    backend: BackendChoice,
    /// Print one JSON object on standard output, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// Also replace models, and files that holseg has not written or that have been changed since
    #[arg(long, global = true)]
    overwrite: bool,
}

impl Global {
    /// Does some work with its events shown, and clears the progress bar.
    pub fn run<T>(self, work: impl FnOnce(&Runner<'_>) -> T) -> T {
        let bar = Bar::new();
        let observer = &|event: Event<'_>| {
            bar.show(event);
            ControlFlow::Continue(())
        };
        work(&Runner { backend: self.backend, overwrite: self.overwrite, observer, reword: with_flags })
    }

    pub fn open(self, job: Job) -> Result<Device> {
        self.run(|runner| runner.open(job))
    }

    pub fn writer(self) -> Writer {
        Writer { overwrite: self.overwrite }
    }

    /// The CPU, for work that has no GPU form. Says so.
    pub fn cpu_for(self, work: &str) -> Device {
        let device = Device::Cpu(Cpu);
        match self.backend {
            BackendChoice::Gpu => note(format_args!("backend: {}, since {work} has no GPU form", device.describe())),
            _ => note(format_args!("backend: {}", device.describe())),
        }
        device
    }

    /// Prints a command's result, as JSON or as text.
    pub fn report(self, json: &impl Serialize, text: &str) -> Result<()> {
        let line = if self.json {
            serde_json::to_string(json).expect("reports hold strings and numbers")
        } else {
            text.to_owned()
        };
        match writeln!(std::io::stdout(), "{line}") {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Error::Invalid(format!("cannot print the result: {cause}")))
            }
            _ => Ok(()),
        }
    }
}
