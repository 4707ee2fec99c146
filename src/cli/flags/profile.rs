//! `--profile`.

use holseg::gpu::Counters;
use holseg::profile::Total;
use holseg::{Device, Result};
use serde_json::{Value, json};

use crate::cli::report::aligned;

#[derive(clap::Args)]
pub struct Profiling {
    /// Also report the time of each stage and kernel, and what a GPU was asked to do
    #[arg(long, global = true)]
    profile: bool,
}

fn table(title: &str, totals: &[Total]) -> String {
    let all: f64 = totals.iter().map(|total| total.seconds).sum();
    let row = |Total { name, calls, seconds }: &Total| {
        vec![
            name.to_string(),
            calls.to_string(),
            format!("{:.2}", 1e3 * seconds),
            format!("{:.1}%", 100.0 * seconds / all),
        ]
    };
    aligned(&[title, "calls", "ms", "share"], totals.iter().map(row))
}

fn counts(counters: Counters) -> String {
    let Counters { dispatches, submissions, waits, buffers, .. } = counters;
    let [up, down, moved] =
        [counters.uploaded_bytes, counters.downloaded_bytes, counters.moved_bytes].map(|bytes| bytes as f64 / 1e6);
    format!(
        "{dispatches} dispatches, {submissions} submissions, {waits} waits, {buffers} buffers made\n\
         {up:.1} MB uploaded, {down:.1} MB downloaded, {moved:.1} MB moved by kernels"
    )
}

impl Profiling {
    /// Begins to measure, if that was asked for. It must come before a device is opened.
    pub fn start(&self) {
        if self.profile {
            holseg::profile::start();
        }
    }

    /// Adds the profile to a command's report.
    pub fn append(&self, device: &Device, json: &mut Value, text: &mut String) -> Result<()> {
        if !self.profile {
            return Ok(());
        }
        let counters = match device {
            // Read first, so that the profile's own wait is not among them.
            Device::Gpu(gpu) => Some((gpu.counters(), gpu.finish_profile()?).0),
            Device::Cpu(_) => None,
        };
        let totals = holseg::profile::totals();
        let kernels = match &totals.kernels[..] {
            kernels if counters.is_some() && kernels.iter().all(|kernel| kernel.seconds == 0.0) => {
                "This adapter gives no timestamps, so its kernels are not timed.".to_owned()
            }
            kernels => table("kernel", kernels),
        };
        let parts =
            [(!totals.stages.is_empty()).then(|| table("stage", &totals.stages)), Some(kernels), counters.map(counts)];
        text.extend(parts.into_iter().flatten().map(|part| format!("\n\n{part}")));
        json["profile"] = json!({"stages": totals.stages, "kernels": totals.kernels, "counters": counters});
        Ok(())
    }
}
