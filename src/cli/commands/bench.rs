//! `holseg bench`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;
use holseg::backend::Job;
use holseg::experiment::bench;
use holseg::experiment::bench::{Metered, Row, Scenery};
use holseg::experiment::inputs::Input;
use holseg::factor::pascal::MAX_VARIABLES;
use holseg::io::{Writer, npy};
use holseg::{Backend, Device, Result, with_backend};
use serde_json::json;

use crate::cli::flags::Profiling;
use crate::cli::global::Global;
use crate::cli::progress::Bar;
use crate::cli::report::{aligned, note};

const PATH_LENGTH: usize = 20;

#[derive(clap::Args)]
pub struct Bench {
    #[command(subcommand)]
    work: Work,
    /// The sizes to measure [default: 10000,100000,1000000,10000000; for inference and train, 1000000; for backbone, 268324]
    #[arg(long, global = true, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_VARIABLES as u64))]
    pixels: Vec<usize>,
    #[command(flatten)]
    profiling: Profiling,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FactorKind {
    /// The factor 1 − IoU
    #[default]
    Pascal,
    /// Local border convexity, which runs on the CPU
    Lbc,
}

#[derive(clap::Subcommand)]
enum Work {
    /// All messages of a factor, beside the times of Tarlow & Zemel (2012)
    #[command(after_help = "Example: holseg bench messages --pixels 10000000 --input two-mode")]
    Messages {
        /// The factor
        #[arg(long, value_enum, default_value_t)]
        factor: FactorKind,
        /// The kinds of incoming messages
        #[arg(long, value_enum, value_delimiter = ',', default_value = "dense")]
        input: Vec<Input>,
        /// For `lbc`: the variables of a path [default: 20]
        #[arg(long, value_name = "N")]
        path_length: Option<NonZeroUsize>,
        /// Also write each input there, as <input>-<N>-incoming.npy and -truth.npy, for a peer to run on
        #[arg(long, value_name = "DIR")]
        save_inputs: Option<PathBuf>,
    },
    /// A sort of 32-bit keys with their indices
    #[command(after_help = "Example: holseg bench sort --pixels 1000000")]
    Sort,
    /// A prefix sum of 64-bit integers
    #[command(after_help = "Example: holseg bench scan --pixels 1000000")]
    Scan,
    /// The minimum cut, and all of prediction
    #[command(after_help = "Example: holseg bench inference --backend cpu")]
    Inference,
    /// One loss-augmented step of training, with one cut and with the whole search
    #[command(after_help = "Example: holseg bench train --backend cpu")]
    Train,
    /// One pass of DINOv2-small, with random weights
    #[command(after_help = "Example: holseg bench backbone --pixels 268324")]
    Backbone,
}

/// The name of a kind of input, and that many incoming messages with their truth.
fn generate(input: Input, pixels: usize, folder: Option<&Path>, writer: Writer) -> Result<(String, Vec<f32>, Vec<u8>)> {
    let (name, (incoming, truth)) = (input.to_possible_value().expect("no kind is hidden"), input.generate(pixels, 0));
    if let Some(folder) = folder {
        let path = |part: &str| folder.join(format!("{}-{pixels}-{part}.npy", name.get_name()));
        npy::write_sealed(writer, &path("incoming"), &[pixels], &incoming)?;
        npy::write_sealed(writer, &path("truth"), &[pixels], &truth)?;
    }
    Ok((name.get_name().to_owned(), incoming, truth))
}

fn table(rows: &[Row], error: &'static str) -> String {
    type Column = (&'static str, fn(&Row) -> Option<String>);
    fn milliseconds(seconds: f64) -> String {
        format!("{:.3}", 1e3 * seconds)
    }
    let columns: [Column; 7] = [
        ("pixels", |row| Some(row.pixels.to_string())),
        ("input", |row| Some(row.input.clone())),
        ("median ms", |row| Some(milliseconds(row.median_s))),
        ("with transfer", |row| row.with_transfer_s.map(milliseconds)),
        ("of bandwidth", |row| row.bandwidth_share.map(|share| format!("{:.1}%", 100.0 * share))),
        ("paper ms", |row| row.paper_s.map(|seconds| format!("{:.0}", 1e3 * seconds))),
        (error, |row| row.max_error.map(|error| format!("{error:.1e}"))),
    ];
    let (titles, cells): (Vec<_>, Vec<_>) =
        columns.into_iter().filter(|(_, cell)| rows.iter().any(|row| cell(row).is_some())).unzip();
    aligned(&titles, rows.iter().map(|row| cells.iter().map(|cell| cell(row).unwrap_or_default()).collect()))
}

impl Bench {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        if cfg!(debug_assertions) {
            note("warning: this is a debug build, whose times say little");
        }
        self.profiling.start();
        let is_lbc = matches!(self.work, Work::Messages { factor: FactorKind::Lbc, .. });
        if !is_lbc && matches!(self.work, Work::Messages { path_length: Some(_), .. }) {
            return Err(holseg::Error::Usage("--path-length goes with `--factor lbc`".into()));
        }
        let device = if is_lbc { global.cpu_for("the LBC factor") } else { global.open(Job::Bench)? };
        let (adapter, tuning, metered) = match &device {
            Device::Gpu(gpu) => (Some(gpu.adapter()), Some(gpu.tuning()), Some(Metered::new(gpu)?)),
            Device::Cpu(_) => (None, None, None),
        };
        let is_software = adapter.is_some_and(|adapter| !adapter.is_hardware());
        let (gpu, bar) = (metered.as_ref(), Bar::new());
        let scenery = matches!(self.work, Work::Inference | Work::Train).then(Scenery::new).transpose()?;
        let sizes = match (&self.pixels[..], &self.work) {
            ([], Work::Inference | Work::Train) => &[1_000_000][..],
            ([], Work::Backbone) => &[518 * 518],
            ([], _) => &[10_000, 100_000, 1_000_000, 10_000_000],
            (sizes, _) => sizes,
        };
        let scenery = || scenery.as_ref().expect("made for this work");

        let mut rows = Vec::new();
        for (index, &pixels) in sizes.iter().enumerate() {
            bar.set("measuring", sizes[..index].iter().sum::<usize>() as f64 / sizes.iter().sum::<usize>() as f64);
            match &self.work {
                Work::Messages { factor, input, path_length, save_inputs } => {
                    for &input in input {
                        let (name, incoming, truth) = generate(input, pixels, save_inputs.as_deref(), global.writer())?;
                        rows.push(match factor {
                            FactorKind::Pascal => bench::messages(gpu, &name, &incoming, &truth)?,
                            FactorKind::Lbc => bench::lbc_messages(
                                &name,
                                &incoming,
                                path_length.map_or(PATH_LENGTH, NonZeroUsize::get),
                            )?,
                        });
                    }
                }
                Work::Sort => rows.push(bench::sort(gpu, pixels)?),
                Work::Scan => rows.push(bench::scan(gpu, pixels)?),
                Work::Inference => {
                    rows.extend(with_backend!(device, |backend| bench::inference(backend, gpu, scenery(), pixels))?)
                }
                Work::Train => {
                    rows.extend(with_backend!(device, |backend| bench::train(backend, gpu, scenery(), pixels))?)
                }
                Work::Backbone => rows.push(with_backend!(device, |backend| bench::backbone(backend, pixels))?),
            }
        }
        drop(bar);

        let mut text = table(&rows, if is_lbc { "error / α" } else { "error × P" });
        if let Some(gpu) = gpu {
            text += &format!("\ncopy bandwidth {:.1} GB/s", gpu.bytes_per_s / 1e9);
        }
        if is_software {
            text += "\nThis adapter is an emulation on the CPU: these are not the times of a GPU.";
        }
        let mut json = json!({
            "backend": device.name(),
            "adapter": adapter.map_or(holseg::Cpu.describe(), ToString::to_string),
            "software_adapter": is_software,
            "copy_bytes_per_s": gpu.map(|gpu| gpu.bytes_per_s),
            "tuning": tuning,
            "rows": rows,
        });
        self.profiling.append(&device, &mut json, &mut text)?;
        global.report(&json, &text)
    }
}
