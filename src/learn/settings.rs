//! What the user chooses.

use serde::Serialize;

use crate::model::{FeatureKind, Scale, UnaryKind};

/// The most epochs that are run when [`Settings::epochs`] is not given.
pub const DEFAULT_EPOCHS: usize = 12;

/// What training minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// The structured hinge on 1 − IoU
    #[default]
    Pascal,
    /// The structured hinge on the number of wrong pixels
    Hamming,
    /// The negative log likelihood of the pixels' labels
    Log,
}

impl Loss {
    /// The measure that this loss stands for.
    pub fn metric(self) -> Metric {
        match self {
            Self::Pascal => Metric::Iou,
            Self::Hamming => Metric::Accuracy,
            Self::Log => Metric::Likelihood,
        }
    }
}

/// What is measured on held-out data to fit the smoothing and the threshold, and to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Pooled intersection over union
    Iou,
    /// The share of pixels that are right
    Accuracy,
    /// The mean log likelihood of a pixel's label
    Likelihood,
}

/// How to train. The defaults are meant for every set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What to minimise.
    pub loss: Loss,
    /// The held-out measure, if not the loss's own.
    pub tune_for: Option<Metric>,
    /// The form of the unary term.
    pub unary: UnaryKind,
    /// The per-pixel features.
    pub features: FeatureKind,
    /// The resolution at which to work.
    pub scale: Scale,
    /// Whether neighbouring pixels are encouraged to agree.
    pub pairwise: bool,
    /// Whether position features may be used, if they gain on held-out images.
    pub position: bool,
    /// Run exactly this many epochs, instead of stopping when the held-out measure does.
    pub epochs: Option<usize>,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Settings {
    /// The held-out measure in force.
    pub fn metric(&self) -> Metric {
        self.tune_for.unwrap_or(self.loss.metric())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            loss: Loss::default(),
            tune_for: None,
            unary: UnaryKind::default(),
            features: FeatureKind::default(),
            scale: Scale::default(),
            pairwise: true,
            position: true,
            epochs: None,
            seed: 0,
        }
    }
}
