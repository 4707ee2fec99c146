//! The flags that say how to train, whatever the loss.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use holseg::infer::Distance;
use holseg::jobs::TrainOptions;
use holseg::learn::{Regularizer, Semi};
use holseg::model::Scale;
use holseg::unary::{FeatureKind, UnaryKind};
use holseg::{Learner, Settings};

#[derive(clap::Args)]
pub struct Weights {
    /// A folder with the model.safetensors of DINOv2 [default: the Hugging Face cache, filled from huggingface.co]
    #[arg(long = "weights", value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct TrainingFlags {
    /// How a pixel's features are scored [default: mlp, or linear for the cutting-plane learner]
    #[arg(long, value_enum)]
    unary: Option<UnaryKind>,
    /// The features of a pixel
    #[arg(long, value_enum, default_value_t)]
    features: FeatureKind,
    #[command(flatten)]
    weights: Weights,
    /// Work at this share of each side, above 0 and at most 1. The model remembers it
    #[arg(long, value_name = "F", default_value = "1")]
    scale: Scale,
    /// How the hinge is minimised
    #[arg(long, value_enum, default_value_t)]
    learner: Learner,
    /// For the cutting-plane learner: the cost of the hinge against the size of the weights [default: 30]
    #[arg(long, value_name = "C", allow_negative_numbers = true)]
    cost: Option<f64>,
    /// Never use a pixel's place in the frame
    #[arg(long)]
    no_position: bool,
    /// Run exactly N epochs, or at most N cutting-plane passes [default: until there is no more to gain]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// Fixes every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl TrainingFlags {
    /// These flags, and the rest of some settings.
    pub fn options(&self, rest: Settings) -> TrainOptions {
        let Self { unary, features, scale, learner, cost, seed, .. } = *self;
        let epochs = self.epochs.map(NonZeroUsize::get);
        let settings = Settings { features, scale, learner, position: !self.no_position, epochs, seed, ..rest };
        TrainOptions { settings, unary, cost, weights: self.weights.folder.clone(), ..TrainOptions::default() }
    }
}

/// The flags for unlabelled images.
#[derive(clap::Args)]
pub struct SemiFlags {
    /// How the graph compares the labels of two images [default: hamming]
    #[arg(long, value_enum, value_name = "D")]
    pub graph_distance: Option<Distance>,
    /// The foreground's share of the unlabelled images [default: that of the labelled ones, unless most look empty]
    #[arg(long, value_name = "F", allow_negative_numbers = true)]
    foreground_fraction: Option<f64>,
    /// How soft the labels of unlabelled images are: 0 for hard ones, 1 for the model's own odds
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    temperature: f32,
}

impl SemiFlags {
    pub fn semi(&self, regularizer: Regularizer) -> Semi {
        let Self { graph_distance, foreground_fraction, temperature } = *self;
        Semi { regularizer, distance: graph_distance.unwrap_or_default(), foreground_fraction, temperature }
    }
}
