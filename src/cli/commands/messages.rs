//! `holseg messages`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use holseg::backend::Job;
use holseg::data::{FOREGROUND, VOID, check_labels};
use holseg::factor::{convexity, lbc};
use holseg::infer::{cardinality_messages, check_potential};
use holseg::io::{Seal, npy, refuse_inputs};
use holseg::{Device, Error, Result, pascal_messages, with_backend};
use ndarray::ArrayD;
use serde_json::json;

use crate::cli::global::Global;
use crate::cli::report::note;

#[derive(clap::Args)]
pub struct Files {
    /// m(1) − m(0) from each variable: float32, or float64 that is rounded to it
    #[arg(long, value_name = "D.npy")]
    incoming: PathBuf,
    /// Where to write m(1) − m(0) to each variable, as float32
    #[arg(long, value_name = "M.npy")]
    out: PathBuf,
}

#[derive(clap::Subcommand)]
pub enum Factor {
    /// The factor 1 − IoU
    #[command(after_help = "Example: holseg messages pascal --incoming d.npy --truth t.npy --out m.npy")]
    Pascal {
        #[command(flatten)]
        files: Files,
        /// The true labels, of the same shape: bool, or uint8 with 0, 1 and 255 for void
        #[arg(long, value_name = "T.npy")]
        truth: PathBuf,
    },
    /// Local border convexity: each row is a path, which earns alpha unless it reads 1…10…0
    #[command(after_help = "Example: holseg messages lbc --incoming d.npy --alpha 0.5 --out m.npy")]
    Lbc {
        #[command(flatten)]
        files: Files,
        /// What a path that is not monotone earns: 0 or more
        #[arg(long, value_name = "A", allow_hyphen_values = true)]
        alpha: f32,
    },
    /// One-sided convexity: each row is a path, which must read 1…10…0
    #[command(after_help = "Example: holseg messages convexity --incoming d.npy --out m.npy")]
    Convexity {
        #[command(flatten)]
        files: Files,
    },
    /// Any function of the number of variables that are on
    #[command(after_help = "Example: holseg messages cardinality --incoming d.npy --potential h.npy --out m.npy")]
    Cardinality {
        #[command(flatten)]
        files: Files,
        /// The value of each count from none to all: float32 or float64, with -inf to forbid one
        #[arg(long, value_name = "H.npy")]
        potential: PathBuf,
    },
}

fn read_truth(path: &Path, shape: &[usize], incoming: &Path) -> Result<Vec<u8>> {
    let labels = npy::read_bytes(path)?;
    if shape != labels.shape() {
        let cause = format!("has the shape {:?} but {} has {shape:?}", labels.shape(), incoming.display());
        return Err(Error::file(path, cause));
    }
    let labels = labels.into_raw_vec_and_offset().0;
    check_labels(&labels).map_err(|cause| Error::file(path, cause))?;
    if labels.contains(&VOID) && !labels.contains(&FOREGROUND) {
        note(format_args!("warning: {} has no foreground, which is 1; its 255 is void", path.display()));
    }
    Ok(labels)
}

fn read_potential(path: &Path, variables: usize) -> Result<Vec<f64>> {
    let potential = npy::read_doubles(path)?;
    if potential.shape().iter().filter(|&&len| len > 1).count() > 1 {
        return Err(Error::file(path, format!("has the shape {:?}; expected one row of values", potential.shape())));
    }
    let potential = potential.into_raw_vec_and_offset().0;
    check_potential(&potential, variables).map(|()| potential).map_err(|cause| Error::file(path, cause))
}

impl Files {
    fn read(&self, global: Global, other: Option<&Path>) -> Result<ArrayD<f32>> {
        refuse_inputs(&self.out, other.into_iter().chain([&*self.incoming]))?;
        global.run(|runner| runner.check_side_output(&self.out, Seal::Npy))?;
        npy::read_floats(&self.incoming)
    }

    /// Computes, writes and reports the messages. `factor` gets the incoming ones and the length of their rows.
    fn answer(
        &self,
        global: Global,
        device: &Device,
        incoming: &ArrayD<f32>,
        factor: impl FnOnce(&[f32], usize) -> Result<Vec<f32>>,
    ) -> Result<()> {
        let (started, shape) = (Instant::now(), incoming.shape());
        let outgoing = factor(incoming.as_slice().expect("a standard layout"), shape.last().copied().unwrap_or(1))
            .map_err(|cause| Error::file(&self.incoming, cause))?;
        let seconds = started.elapsed().as_secs_f64();
        npy::write_sealed(global.writer(), &self.out, shape, &outgoing)?;
        let text = format!("wrote {} messages to {}, computed in {seconds:.3} s", outgoing.len(), self.out.display());
        global.report(&json!({"pixels": outgoing.len(), "backend": device.name(), "seconds": seconds}), &text)
    }
}

impl Factor {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        match self {
            Self::Pascal { files, truth } => {
                let incoming = files.read(global, Some(&truth))?;
                let (truth, device) =
                    (read_truth(&truth, incoming.shape(), &files.incoming)?, global.open(Job::Messages)?);
                let factor =
                    |incoming: &[f32], _| with_backend!(device, |backend| pascal_messages(backend, incoming, &truth));
                files.answer(global, &device, &incoming, factor)
            }
            Self::Lbc { files, alpha } => {
                let (incoming, device) = (files.read(global, None)?, global.cpu_for("the LBC factor"));
                files.answer(global, &device, &incoming, |incoming, length| lbc::messages(incoming, length, alpha))
            }
            Self::Convexity { files } => {
                let (incoming, device) = (files.read(global, None)?, global.cpu_for("the convexity factor"));
                files.answer(global, &device, &incoming, convexity::messages)
            }
            Self::Cardinality { files, potential } => {
                let incoming = files.read(global, Some(&potential))?;
                let (potential, device) = (read_potential(&potential, incoming.len())?, global.open(Job::Messages)?);
                files.answer(global, &device, &incoming, |incoming, _| {
                    with_backend!(device, |backend| cardinality_messages(backend, incoming, &potential))
                })
            }
        }
    }
}
