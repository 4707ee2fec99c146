//! The measurements of `holseg bench`. Each checks its result, warms up, and gives the median of its runs.

mod backbone;
mod model;
mod primitives;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{Gpu, Result, ensure};

pub use backbone::backbone;
pub use model::{Scenery, inference, train};
pub use primitives::{lbc_messages, messages, scan, sort};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    /// The pixels, or the values of a sort or scan.
    pub pixels: usize,
    /// The kind of input, or the stage.
    pub input: String,
    /// The median seconds. On a GPU the data is resident.
    pub median_s: f64,
    /// On a GPU: the same from the host's memory and back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_transfer_s: Option<f64>,
    /// On a GPU: the share of its copy bandwidth that the least traffic of the work would fill in `median_s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth_share: Option<f64>,
    /// Messages: the largest error against `f64`, in units of `1/P` for the PASCAL factor and of `α` for LBC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// Messages: the seconds that Tarlow & Zemel (2012) give for this size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper_s: Option<f64>,
}

/// A GPU, with the bytes a second that it reads and writes in a plain copy.
pub struct Metered<'a> {
    gpu: &'a Gpu,
    pub bytes_per_s: f64,
}

impl<'a> Metered<'a> {
    /// Measures the bandwidth.
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        const COPIES: usize = 8;
        // Larger than the caches of current cards.
        let source = gpu.zeroed::<u32>((gpu.largest_buffer() as usize / 4).min(1 << 26))?;
        let seconds = median(|| (0..COPIES).try_for_each(|_| gpu.copy(&source).map(drop)).and_then(|()| gpu.finish()))?;
        Ok(Self { gpu, bytes_per_s: (2 * COPIES * 4 * source.len()) as f64 / seconds })
    }
}

impl Row {
    fn new(pixels: usize, input: &str, median_s: f64) -> Self {
        Self { pixels, input: input.to_owned(), median_s, ..Self::default() }
    }

    fn on_gpu(self, gpu: &Metered<'_>, least_bytes: usize, with_transfer_s: f64) -> Self {
        let share = least_bytes as f64 / self.median_s / gpu.bytes_per_s;
        Self { with_transfer_s: Some(with_transfer_s), bandwidth_share: Some(share), ..self }
    }
}

/// The median seconds of `work` on what `prepare` gives, after one run to warm up.
fn median_of<T>(mut prepare: impl FnMut() -> Result<T>, mut work: impl FnMut(T) -> Result<()>) -> Result<f64> {
    const MIN_TIME: Duration = Duration::from_secs(1);
    const MIN_RUNS: usize = 5;
    work(prepare()?)?;
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_RUNS || started.elapsed() < MIN_TIME {
        let (input, start) = (prepare()?, Instant::now());
        work(input)?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn median(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    median_of(|| Ok(()), |()| work())
}

fn check(is_right: bool, work: &str, pixels: usize) -> Result<()> {
    ensure!(
        is_right,
        "the {work} of {pixels} values is wrong, so its time is not reported; run `holseg devices --check`"
    );
    Ok(())
}
