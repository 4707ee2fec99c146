//! The flags that say how to train, whatever the loss.

use std::num::NonZeroUsize;

use holseg::model::Scale;
use holseg::unary::{FeatureKind, UnaryKind};
use holseg::{Learner, Result, Settings};

use super::Weights;
use crate::cli::report::misuse;

#[derive(clap::Args)]
pub struct TrainingFlags {
    /// How a pixel's features are scored [default: mlp, or linear for the cutting-plane learner]
    #[arg(long, value_enum)]
    unary: Option<UnaryKind>,
    /// The features of a pixel
    #[arg(long, value_enum, default_value_t)]
    features: FeatureKind,
    #[command(flatten)]
    pub weights: Weights,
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
    /// Fills in the rest of some settings. Ends the program as wrong usage if they cannot be trained with.
    pub fn complete(&self, rest: Settings) -> Settings {
        let usual = if self.learner == Learner::CuttingPlane { UnaryKind::Linear } else { UnaryKind::default() };
        let settings = Settings {
            unary: self.unary.unwrap_or(usual),
            features: self.features,
            scale: self.scale,
            learner: self.learner,
            cost: self.cost.unwrap_or(rest.cost),
            position: !self.no_position,
            epochs: self.epochs.map(NonZeroUsize::get),
            seed: self.seed,
            ..rest
        };
        if let Err(cause) = settings.check() {
            misuse(cause);
        }
        if self.cost.is_some() && self.learner != Learner::CuttingPlane {
            misuse("--cost goes with `--learner cutting-plane`");
        }
        if self.weights.folder.is_some() && !self.has_backbone() {
            misuse("--weights goes with `--features dinov2-small`");
        }
        settings
    }

    pub fn has_backbone(&self) -> bool {
        self.features == FeatureKind::Dinov2Small
    }

    /// Adds the backbone, if the features need one. It may be downloaded, so all that can be refused comes first.
    pub fn with_backbone(&self, settings: Settings) -> Result<Settings> {
        let backbone = self.has_backbone().then(|| self.weights.open()).transpose()?;
        Ok(Settings { backbone, ..settings })
    }
}
