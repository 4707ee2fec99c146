//! `holseg messages`.

use std::path::PathBuf;
use std::time::Instant;

use holseg::data::{FOREGROUND, VOID, check_labels, check_writable, npy, refuse_inputs};
use holseg::{Error, Result, pascal_messages};
use ndarray::ArrayViewD;
use serde_json::json;

use super::device::on;
use super::{Global, note};

#[derive(clap::Subcommand)]
pub enum Factor {
    /// The factor 1 − IoU
    #[command(after_help = "Example: holseg messages pascal --incoming d.npy --truth t.npy --out m.npy")]
    Pascal {
        /// m(1) − m(0) from each pixel: float32, or float64 that is rounded to it
        #[arg(long, value_name = "D.npy")]
        incoming: PathBuf,
        /// The true labels, of the same shape: bool, or uint8 with 0, 1 and 255 for void
        #[arg(long, value_name = "T.npy")]
        truth: PathBuf,
        /// Where to write m(1) − m(0) to each pixel, as float32
        #[arg(long, value_name = "M.npy")]
        out: PathBuf,
    },
}

impl Factor {
    pub(super) fn run(self, global: Global) -> Result<()> {
        let Self::Pascal { incoming, truth, out } = self;
        check_writable(&out)?;
        refuse_inputs(&out, [&*incoming, &*truth])?;
        let (differences, labels) = (npy::read_floats(&incoming)?, npy::read_bytes(&truth)?);
        let shape = differences.shape().to_vec();
        if shape != labels.shape() {
            return Err(Error::file(
                &truth,
                format!("has the shape {:?} but {} has {shape:?}", labels.shape(), incoming.display()),
            ));
        }
        let (differences, labels) = (differences.into_raw_vec_and_offset().0, labels.into_raw_vec_and_offset().0);
        check_labels(&labels).map_err(|cause| Error::file(&truth, cause))?;

        if labels.contains(&VOID) && !labels.contains(&FOREGROUND) {
            note(format_args!("warning: {} has no foreground, which is 1; its 255 is void", truth.display()));
        }

        let device = global.backend.open()?;
        let started = Instant::now();
        let outgoing = on!(device, |backend| pascal_messages(backend, &differences, &labels))
            .map_err(|cause| Error::file(&incoming, cause))?;
        let seconds = started.elapsed().as_secs_f64();
        npy::write(&out, ArrayViewD::from_shape(shape, &outgoing).expect("a message a pixel"))?;
        let text = format!("wrote {} messages to {}, computed in {seconds:.3} s", labels.len(), out.display());
        global.report(&json!({"pixels": labels.len(), "backend": device.name(), "seconds": seconds}), &text)
    }
}
