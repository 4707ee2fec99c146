//! What is learned: features, unary and pairwise terms, and the file that holds them.

mod file;
mod scale;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::backend::{AdamState, Backend, EDGE_TERMS};
use crate::data::{Classes, Image, Units};
use crate::unary::{FeatureBank, Input, Mlp, Moments, Net, Standardiser};
use crate::{Error, Result, ensure};

pub use file::FORMAT_VERSION;
pub use scale::Scale;

pub use crate::backend::Pairwise;
pub use crate::unary::{Backbone, FeatureKind, UnaryKind};

/// A trained segmenter. It holds all that prediction needs, on any backend, but for the weights of a backbone.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) scale: Scale,
    pub(crate) bank: FeatureBank,
    pub(crate) standardiser: Standardiser,
    pub(crate) net: Net,
    pub(crate) pairwise: Pairwise,
    pub(crate) classes: Classes,
}

impl Model {
    /// A model with random weights and every hand-made feature that suits `image`, for checks and benchmarks.
    pub fn untrained(image: &Image, features: FeatureKind, unary: UnaryKind, seed: u64) -> Self {
        Self::untrained_for(Classes::default(), image, features, unary, seed)
    }

    /// The same for some classes.
    pub fn untrained_for(classes: Classes, image: &Image, features: FeatureKind, unary: UnaryKind, seed: u64) -> Self {
        let features = if features == FeatureKind::Raw { features } else { FeatureKind::Filters };
        let input = Input::fit(&[&Moments::of(image)], Some(Units::of_image(image)));
        let bank = FeatureBank::new(features, input, image.width().min(image.height()));
        let bank = FeatureBank { position: features == FeatureKind::Filters, brightness: [0.2, 0.7, 0.1], ..bank };
        let dimensions = bank.dimensions();
        Self {
            scale: Scale::default(),
            bank,
            standardiser: Standardiser { mean: vec![0.0; dimensions], scale: vec![1.0; dimensions] },
            net: Net::random(unary, dimensions, classes.planes(), &mut Xoshiro256PlusPlus::seed_from_u64(seed)),
            pairwise: Pairwise::projected([0.25; EDGE_TERMS]),
            classes,
        }
    }

    /// The model with a constant added to the score of every class but the background. Above 0 it finds more, and below
    /// 0 it errs less often in what it finds.
    pub fn with_bias(self, bias: f32) -> Result<Self> {
        let message =
            "the model has no background for the option `bias` to act against; name a class, as in `bias=NAME=0.5`";
        Error::usage_if(bias != 0.0 && !self.classes.has_background(), message)?;
        self.classes.scored().try_fold(self, |model, label| model.with_class_bias(label, bias))
    }

    /// The same for the one class with some label.
    pub fn with_class_bias(mut self, label: u8, bias: f32) -> Result<Self> {
        Error::check_range("bias", bias.into(), bias.abs() <= 1e6, "from -1e6 to 1e6")?;
        ensure!(usize::from(label) < self.classes.labels(), "the model has no label {label}");
        match self.classes.with_planes().position(|own| own == label) {
            Some(plane) => self.net.output_biases()[plane] += bias,
            // The background of one class has no plane, and gains what that class loses.
            None => self.net.output_biases()[0] -= bias,
        }
        Ok(self)
    }

    /// What the labels of its masks stand for.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// The model with the weights of its backbone, which must be those that it was trained on. Without them, a model
    /// that has pretrained features takes them from the Hugging Face cache or hub for each
    /// [`Predictor`](crate::infer::Predictor).
    pub fn with_backbone(mut self, backbone: Backbone) -> Result<Self> {
        if let Some(probe) = &mut self.bank.probe {
            probe.check(&backbone)?;
            probe.backbone = Some(backbone);
        }
        Ok(self)
    }

    /// Its unary term, on a backend.
    pub fn unary<B: Backend>(&self, backend: &B) -> Result<Mlp<B>> {
        self.unary_with(backend, &AdamState::plain(self.net.parameters()))
    }

    /// The same with the weights that some steps have led to, ready for more.
    pub fn unary_with<B: Backend>(&self, backend: &B, state: &AdamState) -> Result<Mlp<B>> {
        Mlp::new(backend, &self.bank, &self.standardiser, &self.net, state)
    }

    /// The resolution at which the model works.
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The features that the model reads.
    pub fn bank(&self) -> &FeatureBank {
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
