//! What the user chooses.

use serde::{Deserialize, Serialize};

use crate::data::{Annotation, Classes};
use crate::infer::Distance;
use crate::model::Scale;
use crate::unary::{Backbone, FeatureKind, UnaryKind};
use crate::{Error, Result};

/// The most epochs that are run when [`Settings::epochs`] is not given.
pub const DEFAULT_EPOCHS: usize = 12;

/// What training minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// `pascal` for masks, `lbc` for trimaps and `fullness` for boxes
    #[default]
    Auto,
    /// The structured hinge on 1 − IoU
    Pascal,
    /// The structured hinge on the number of wrong pixels
    Hamming,
    /// The negative log likelihood of the pixels' labels
    Log,
    /// The structured hinge on whether any pixel is wrong
    ZeroOne,
    /// For trimaps: wrong known pixels, and paths through the band that are not monotone
    Lbc,
    /// For boxes: pixels on outside them, and how far each is from its fullness
    Fullness,
}

/// How the structured hinge is minimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Learner {
    /// Stochastic subgradient steps on augmented crops
    #[default]
    Subgradient,
    /// The 1-slack cutting-plane method, for linear models
    CuttingPlane,
}

impl std::fmt::Display for Loss {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Loss {
    /// The loss of a labelled example. Those that are meant for masks ignore a trimap's band, and take boxes as masks.
    pub fn under(self, annotation: &Annotation) -> Option<Self> {
        Some(match (self, annotation) {
            (_, Annotation::Unlabeled) => return None,
            (Self::Pascal | Self::Hamming | Self::Log | Self::ZeroOne, _) => self,
            (_, Annotation::Mask) => Self::Pascal,
            (_, Annotation::Trimap) => Self::Lbc,
            (_, Annotation::Boxes(_) | Annotation::ClassBoxes(_)) => Self::Fullness,
        })
    }

    /// The same in a set of some classes. The paths of `lbc` run between two labels, so with more, strokes are masks
    /// that are mostly void.
    pub(crate) fn for_classes(self, annotation: &Annotation, classes: &Classes) -> Option<Self> {
        self.under(annotation).map(|loss| if loss == Self::Lbc && classes.planes() > 1 { Self::Pascal } else { loss })
    }

    /// The measure that this loss stands for.
    pub fn metric(self) -> Metric {
        match self {
            Self::Auto | Self::Pascal | Self::Lbc | Self::Fullness => Metric::Iou,
            Self::Hamming | Self::ZeroOne => Metric::Accuracy,
            Self::Log => Metric::Likelihood,
        }
    }
}

/// What is measured on held-out data to fit the smoothing and the threshold, and to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Metric {
    /// Pooled intersection over union, or its mean over the classes
    Iou,
    /// The share of pixels that are right
    Accuracy,
    /// The mean log likelihood of a pixel's label
    Likelihood,
}

/// What the labels of unlabelled images are held to, besides the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Regularizer {
    /// Both of the next two
    #[default]
    #[cfg_attr(feature = "cli", value(name = "graph+cardinality"))]
    #[serde(rename = "graph+cardinality")]
    GraphCardinality,
    /// Images that look alike have like labels
    Graph,
    /// The foreground has its expected share of all unlabelled pixels
    Cardinality,
    /// Nothing
    SelfTraining,
}

impl Regularizer {
    /// Whether it links images.
    pub fn has_graph(self) -> bool {
        matches!(self, Self::GraphCardinality | Self::Graph)
    }

    /// Whether it counts the foreground.
    pub fn has_cardinality(self) -> bool {
        matches!(self, Self::GraphCardinality | Self::Cardinality)
    }
}

/// How to learn from unlabelled images, if there are any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Semi {
    /// What their labels are held to.
    pub regularizer: Regularizer,
    /// How the graph compares two labellings.
    pub distance: Distance,
    /// The foreground's share of them, if it is not that of the labelled images.
    pub foreground_fraction: Option<f64>,
    /// How soft their labels are: 0 for hard ones, 1 for the model's own odds.
    pub temperature: f32,
}

/// How to train. The defaults are meant for every set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What to minimise.
    pub loss: Loss,
    /// The held-out measure, if not the loss's own.
    pub tune_for: Option<Metric>,
    /// The share of each box that is foreground: above 0, and at most 1, which takes boxes as masks.
    pub fullness: f64,
    /// How the hinge is minimised.
    pub learner: Learner,
    /// The cutting-plane method's `C`: the cost of the hinge for each pixel of the rarer label, against `½|w|²`.
    pub cost: f64,
    /// The form of the unary term.
    pub unary: UnaryKind,
    /// The per-pixel features.
    pub features: FeatureKind,
    /// The weights for [`FeatureKind::Dinov2Small`], if not the published ones from the Hugging Face cache or hub.
    pub backbone: Option<Backbone>,
    /// The resolution at which to work.
    pub scale: Scale,
    /// Whether neighbouring pixels are encouraged to agree.
    pub pairwise: bool,
    /// Whether position features may be used, where the masks are aligned or held-out images gain by them.
    pub position: bool,
    /// Run exactly this many epochs, instead of stopping when the held-out measure does. The cutting-plane
    /// method takes at most this many passes.
    pub epochs: Option<usize>,
    /// How to learn from unlabelled images.
    pub semi: Semi,
    /// Whether some labels are kept from training, to find [`Trained::held_out_iou`](super::Trained::held_out_iou).
    /// Whoever has test images of their own can do without.
    pub test: bool,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Settings {
    /// Refuses values out of range, and choices that do not go together.
    pub fn check(&self) -> Result<()> {
        let Self { fullness, cost, .. } = *self;
        let Semi { regularizer, foreground_fraction, temperature, .. } = self.semi;
        Error::check_range("epochs", 0.0, self.epochs != Some(0), "at least 1")?;
        Error::check_range("fullness", fullness, fullness > 0.0 && fullness <= 1.0, "above 0 and at most 1")?;
        Error::check_range("cost", cost, cost > 0.0 && cost <= 1e6, "above 0 and at most 1e6")?;
        Error::check_range("temperature", temperature.into(), (0.0..=1e6).contains(&temperature), "from 0 to 1e6")?;
        if let Some(share) = foreground_fraction {
            Error::check_range("foreground_fraction", share, (0.0..=1.0).contains(&share), "from 0 to 1")?;
            let message = "the option `foreground_fraction` goes with a regularizer that has cardinality";
            Error::usage_if(!regularizer.has_cardinality(), message)?;
        }
        let is_solved = self.learner == Learner::CuttingPlane;
        let message = "the cutting-plane learner needs `unary=linear`";
        Error::usage_if(is_solved && self.unary != UnaryKind::Linear, message)?;
        let message = "the cutting-plane learner minimises a hinge, which the log loss is not";
        Error::usage_if(is_solved && self.loss == Loss::Log, message)
    }

    /// Refuses what is meant for one foreground, if there are several classes.
    pub(crate) fn check_classes(&self, classes: &Classes) -> Result<()> {
        let for_one = [
            (self.learner == Learner::CuttingPlane, "the cutting-plane learner"),
            (self.loss == Loss::Lbc, "the lbc loss"),
            (self.semi.foreground_fraction.is_some(), "the option `foreground_fraction`"),
        ];
        let unfit = for_one.into_iter().find(|&(is_chosen, _)| is_chosen && classes.planes() > 1);
        unfit.map_or(Ok(()), |(_, what)| {
            Err(Error::Usage(format!("{what} takes one foreground, and not several classes")))
        })
    }

    /// Whether a step searches for its labelling over several cuts, each of which the host must wait for.
    pub fn searches(&self, has_weak_labels: bool) -> bool {
        match self.loss {
            _ if self.learner == Learner::CuttingPlane => true,
            Loss::Pascal | Loss::Hamming | Loss::Log => false,
            Loss::ZeroOne => true,
            Loss::Auto | Loss::Lbc | Loss::Fullness => has_weak_labels,
        }
    }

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
            fullness: 0.6,
            learner: Learner::default(),
            cost: 30.0,
            unary: UnaryKind::default(),
            features: FeatureKind::default(),
            backbone: None,
            scale: Scale::default(),
            pairwise: true,
            position: true,
            epochs: None,
            semi: Semi::default(),
            test: true,
            seed: 0,
        }
    }
}
