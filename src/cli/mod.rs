//! Flags, progress, tables and JSON. Nothing else in the crate prints.

mod bench;
mod demo;
mod device;
mod devices;
mod eval;
mod labels;
mod messages;
mod predict;
mod progress;
mod recipe;
mod report;
mod reproduce;
mod reproduce_semi;
mod train;
mod unlabeled;

use clap::{Args, Parser, Subcommand};
use holseg::Result;

pub use report::note;

/// Train binary image segmenters directly on intersection over union
#[derive(Parser)]
#[command(version, after_help = "Start with `holseg demo`, which needs no data.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Where the per-pixel work runs
    #[arg(long, global = true, value_enum, default_value_t)]
    backend: device::Choice,
    /// Print one JSON object on standard output, and nothing else
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Learn a model from images and their masks, trimaps or boxes
    #[command(after_help = "Example: holseg train --images images --masks masks --out model.safetensors")]
    Train(train::Train),
    /// Write a mask for each image
    #[command(after_help = "Example: holseg predict --model model.safetensors --out predicted images")]
    Predict(predict::Predict),
    /// Score predicted masks against true ones
    #[command(after_help = "Example: holseg eval --predictions predicted --masks masks")]
    Eval(eval::Eval),
    /// List the GPU adapters, and check the kernels on one
    Devices(devices::Devices),
    /// Compute a factor's max-product messages
    #[command(subcommand)]
    Messages(messages::Factor),
    /// Time the kernels, and check what they compute
    #[command(after_help = "Example: holseg bench messages --pixels 10000000 --input two-mode")]
    Bench(bench::Bench),
    /// Run the papers' experiments
    #[command(subcommand)]
    Reproduce(reproduce::Experiment),
    /// Generate a small set, train with two losses, and draw the results
    Demo(demo::Demo),
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Train(command) => command.run(self.global),
            Command::Predict(command) => command.run(self.global),
            Command::Eval(command) => command.run(self.global),
            Command::Devices(command) => command.run(self.global),
            Command::Messages(command) => command.run(self.global),
            Command::Bench(command) => command.run(self.global),
            Command::Reproduce(command) => command.run(self.global),
            Command::Demo(command) => command.run(self.global),
        }
    }
}
