//! Flags, progress, tables and JSON. Nothing else in the crate prints.

mod commands;
mod flags;
mod global;
mod progress;
pub mod report;

use clap::{CommandFactory, Parser, Subcommand};
use holseg::Result;

use self::commands::{Bench, Demo, Devices, Eval, Experiment, Factor, Inspect, Predict, Train};
use self::global::Global;

/// Train image segmenters directly on intersection over union
#[derive(Parser)]
#[command(version, after_help = "Start with `holseg demo`, which needs no data.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Show how images and labels are paired and read, before any training
    #[command(after_help = "Example: holseg inspect --images images --masks masks")]
    Inspect(Inspect),
    /// Learn a model from images and their masks, trimaps or boxes
    #[command(after_help = "Example: holseg train --images images --masks masks --out model.safetensors")]
    Train(Train),
    /// Write a mask for each image
    #[command(after_help = "Example: holseg predict --model model.safetensors --out predicted images")]
    Predict(Predict),
    /// Score predicted masks against true ones
    #[command(after_help = "Example: holseg eval --predictions predicted --masks masks")]
    Eval(Eval),
    /// List the GPU adapters, and check the kernels on one
    #[command(after_help = "Example: holseg devices --check")]
    Devices(Devices),
    /// Compute a factor's max-product messages
    #[command(subcommand, after_help = "Example: holseg messages pascal --incoming d.npy --truth t.npy --out m.npy")]
    Messages(Factor),
    /// Time the kernels, and check what they compute
    #[command(after_help = "Example: holseg bench messages --pixels 10000000 --input two-mode")]
    Bench(Bench),
    /// Run the papers' experiments
    #[command(subcommand, after_help = "Example: holseg reproduce synthetic")]
    Reproduce(Experiment),
    /// Generate a small set, train with two losses, and draw the results
    #[command(after_help = "Example: holseg demo --out holseg-demo")]
    Demo(Demo),
    /// Print the script that completes commands and flags in a shell
    #[command(after_help = "Example: holseg completions bash > ~/.local/share/bash-completion/completions/holseg")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Inspect(command) => command.run(self.global),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "holseg", &mut script);
                let script = String::from_utf8_lossy(&script);
                self.global.report(&serde_json::json!({"script": script}), script.trim_end())
            }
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
