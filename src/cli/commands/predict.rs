//! `holseg predict`.

use std::path::PathBuf;
use std::time::Instant;

use holseg::jobs::{PredictJob, Predicted};
use holseg::{Error, Result};
use serde_json::json;

use crate::cli::flags::{Profiling, Units, Weights};
use crate::cli::global::Global;

#[derive(clap::Args)]
pub struct Predict {
    /// A model written by `train`
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    #[command(flatten)]
    weights: Weights,
    /// Where to write the masks, as <stem>.png with 0 and 255
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write each image with its foreground tinted, as <stem>.png
    #[arg(long, value_name = "DIR")]
    overlays: Option<PathBuf>,
    /// Also write each pixel's score before smoothing, as float32 <stem>.npy
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// Also write a CSV file with each image's foreground area and number of objects
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Drop objects of fewer pixels than this
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_area: usize,
    /// Add this to every score: above 0 for more recall, below for more precision. Try steps of 0.5
    #[arg(long, value_name = "B", default_value_t = 0.0, allow_negative_numbers = true)]
    bias: f32,
    #[command(flatten)]
    units: Units,
    #[command(flatten)]
    profiling: Profiling,
    /// Image files or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
}

impl Predict {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        self.profiling.start();
        let Self { model, out, overlays, scores, table, min_area, bias, inputs, .. } = self;
        let (weights, white) = (self.weights.folder, self.units.white);
        let job = PredictJob { model, weights, inputs, out, overlays, scores, table, min_area, bias, white };
        let Predicted { images: done, mut failures, total, device, .. } = global.run(|runner| job.run(runner))?;
        let gap = done.iter().map(|result| result.energy_gap).fold(0.0, f64::max);
        let seconds = started.elapsed().as_secs_f64();
        let (count, out) = (done.len(), job.out.display());
        let mut text =
            format!("wrote {count} of {total} masks to {out} in {seconds:.1} s (largest energy gap {gap:.3})");
        let mut json = json!({
            "images": done.len(),
            "backend": device.name(),
            "seconds": seconds,
            "energy_gap": gap,
            "per_image": done,
            "failures": failures,
        });
        self.profiling.append(&device, &mut json, &mut text)?;
        global.report(&json, &text)?;
        match failures.len() {
            0 => Ok(()),
            _ if total == 1 => Err(Error::Invalid(failures.remove(0))),
            _ => Err(Error::Invalid(format!("{} of {total} inputs failed", total - done.len()))),
        }
    }
}
