//! What is learned: features, unary and pairwise terms, and the file that holds them.

pub mod backbone;
mod bank;
mod file;
mod input;
mod net;
mod probe;
mod scale;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::Result;
use crate::data::{Image, Units};
use crate::error::ensure;

pub use crate::backend::{EDGE_TERMS, Layer, NO_EDGE, Pairwise, edge_terms};
pub use backbone::Backbone;
pub use bank::{Bank, FeatureKind};
pub(crate) use bank::{HINTS, LUMINANCE};
pub use file::FORMAT_VERSION;
pub use input::Input;
pub(crate) use input::Moments;
pub use net::{Net, Standardiser, UnaryKind};
pub use probe::Probe;
pub(crate) use probe::{Exposure, log_odds};
pub use scale::Scale;

/// A trained segmenter. It holds all that prediction needs, on any backend, but for the weights of a backbone.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) scale: Scale,
    pub(crate) bank: Bank,
    pub(crate) standardiser: Standardiser,
    pub(crate) net: Net,
    pub(crate) pairwise: Pairwise,
    /// The weights that its probe was fitted on. They are not in its file.
    pub(crate) backbone: Option<Backbone>,
}

impl Model {
    /// A model with random weights and every hand-made feature that suits `image`, for checks and benchmarks.
    pub fn untrained(image: &Image, features: FeatureKind, unary: UnaryKind, seed: u64) -> Self {
        let features = if features == FeatureKind::Raw { features } else { FeatureKind::Filters };
        let bank = Bank::new(
            features,
            Input::fit(&[&Moments::of(image)], Some(Units::of_image(image))),
            image.width().min(image.height()),
        );
        let bank = Bank { position: features == FeatureKind::Filters, brightness: [0.2, 0.7, 0.1], ..bank };
        let dimensions = bank.dimensions();
        Self {
            scale: Scale::default(),
            bank,
            standardiser: Standardiser { mean: vec![0.0; dimensions], scale: vec![1.0; dimensions] },
            net: Net::random(unary, dimensions, &mut Xoshiro256PlusPlus::seed_from_u64(seed)),
            pairwise: Pairwise::projected([0.25; EDGE_TERMS]),
            backbone: None,
        }
    }

    /// The model with a constant added to every score. Above 0 it finds more, and below 0 it errs less often in what it
    /// finds.
    pub fn with_bias(mut self, bias: f32) -> Result<Self> {
        ensure!(bias.abs() <= 1e6, "the bias must be from -1e6 to 1e6, but is {bias}");
        self.net.shift(bias);
        Ok(self)
    }

    /// The model with the weights of its backbone, which must be those that it was trained on. Without them, a model
    /// that has a [`Probe`] takes them from the Hugging Face cache or hub for each
    /// [`Predictor`](crate::infer::Predictor).
    pub fn with_backbone(self, backbone: Backbone) -> Result<Self> {
        self.bank.probe.as_ref().map_or(Ok(()), |probe| probe.check(&backbone))?;
        Ok(Self { backbone: Some(backbone).filter(|_| self.bank.probe.is_some()), ..self })
    }

    /// The resolution at which the model works.
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The features that the model reads.
    pub fn bank(&self) -> &Bank {
        &self.bank
    }

    /// The weights of the pairwise terms.
    pub fn pairwise(&self) -> Pairwise {
        self.pairwise
    }

    /// The net that scores standardised features.
    pub fn net(&self) -> &Net {
        &self.net
    }
}
