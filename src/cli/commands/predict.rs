//! `holseg predict`.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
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
    /// Where to write the masks, as <stem>.png with 0 and 255, or with the values of the classes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write each image with its foreground or classes tinted, as <stem>.png
    #[arg(long, value_name = "DIR")]
    overlays: Option<PathBuf>,
    /// Also write each pixel's score before smoothing, as float32 <stem>.npy with a plane for each class
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// Also write a CSV file with the area and the number of objects of each image and class
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Drop objects of fewer pixels than this: of every class, or of one, as in `car=50`
    #[arg(long, value_name = "[CLASS=]N", value_delimiter = ',')]
    min_area: Vec<ForClass<usize>>,
    /// Add this to every score, or to one class's, as in `road=0.5`: above 0 for more recall, below for more precision
    #[arg(long, value_name = "[CLASS=]B", value_delimiter = ',', allow_hyphen_values = true)]
    bias: Vec<ForClass<f32>>,
    #[command(flatten)]
    units: Units,
    #[command(flatten)]
    profiling: Profiling,
    /// Image files or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
}

/// A number for one class, or for all.
#[derive(Clone)]
struct ForClass<T>(Option<String>, T);

impl<T: FromStr<Err: Display>> FromStr for ForClass<T> {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (class, number) =
            text.rsplit_once('=').map_or((None, text), |(class, number)| (Some(class.trim()), number));
        Ok(Self(
            class.map(str::to_owned),
            number.trim().parse().map_err(|cause| format!("{cause}; expected a number, or CLASS=NUMBER"))?,
        ))
    }
}

/// The last number that is for all classes, or 0, and those for single ones.
fn divided<T: Copy + Default>(numbers: Vec<ForClass<T>>) -> (T, Vec<(String, T)>) {
    let for_all = numbers.iter().rfind(|number| number.0.is_none()).map(|number| number.1).unwrap_or_default();
    (for_all, numbers.into_iter().filter_map(|ForClass(class, number)| Some((class?, number))).collect())
}

impl Predict {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        self.profiling.start();
        let Self { model, out, overlays, scores, table, min_area, bias, inputs, .. } = self;
        let (weights, white) = (self.weights.folder, self.units.white);
        let (min_area, class_min_areas) = divided(min_area);
        let (bias, class_biases) = divided(bias);
        let job = PredictJob {
            model,
            weights,
            inputs,
            out,
            overlays,
            scores,
            table,
            min_area,
            class_min_areas,
            bias,
            class_biases,
            white,
        };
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
