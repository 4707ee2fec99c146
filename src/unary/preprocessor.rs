//! Making all that a model's features are computed from. Prediction knows no more of pretrained features than this.

use super::dinov2::{patches_of, with_extra_planes};
use super::{Encoder, FeatureBank, Probe};
use crate::data::{Image, Pyramid};
use crate::{Backend, Result};

pub struct Preprocessor<B: Backend> {
    pretrained: Option<(Probe, Encoder<B>)>,
}

impl<B: Backend> Preprocessor<B> {
    /// Fetches and uploads the backbone, if the features have one.
    pub fn new(backend: &B, bank: &FeatureBank) -> Result<Self> {
        let ready = |probe: &Probe| {
            let backbone = probe.backbone.clone().map_or_else(|| probe.fetch_backbone(&|_| {}), Ok)?;
            probe.check(&backbone)?;
            Ok((probe.clone(), Encoder::new(backend, &backbone)?))
        };
        Ok(Self { pretrained: bank.probe().map(ready).transpose()? })
    }

    /// One for pyramids that have their extra planes already.
    pub fn none() -> Self {
        Self { pretrained: None }
    }

    /// About its share of the time of prediction. 0 if it only halves the image.
    pub fn share_of_time(&self) -> f64 {
        if self.pretrained.is_some() { 0.75 } else { 0.0 }
    }

    /// The pyramid of an image at the model's scale, with its extra planes. `progress` hears the share that is done.
    pub fn pyramid(&self, backend: &B, image: &Image, progress: &dyn Fn(f64)) -> Result<Pyramid> {
        let Some((probe, encoder)) = &self.pretrained else { return Ok(Pyramid::new(image)) };
        let scores = patches_of((backend, encoder), image, probe.exposure, &|all| probe.scores(all), progress)?;
        Ok(with_extra_planes(Pyramid::new(image), &scores, probe.exposure))
    }
}
