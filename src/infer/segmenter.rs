//! A model on a device that is chosen when the program runs.

use std::sync::Arc;

use super::{Prediction, Predictor};
use crate::data::Image;
use crate::{Cpu, Device, Gpu, Model, Result};

/// A model that is ready to segment many images. It borrows nothing, and threads may share it.
///
/// ```
/// use holseg::model::{FeatureKind, UnaryKind};
/// use holseg::{Cpu, Device, Model, Segmenter, experiment::scenes::scene};
///
/// let example = scene(32, 0);
/// let model = Model::untrained(example.image(), FeatureKind::Filters, UnaryKind::Mlp, 0).with_bias(100.0)?;
/// let segmenter = Segmenter::new(&Device::Cpu(Cpu), &model)?;
/// let prediction = std::thread::spawn(move || segmenter.predict(example.image())).join().unwrap()?;
/// assert_eq!(prediction.mask.objects(), [32 * 32]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub struct Segmenter(AnyPredictor);

enum AnyPredictor {
    Cpu(Box<Predictor<Cpu, &'static Cpu>>),
    Gpu(Box<Predictor<Gpu, Arc<Gpu>>>),
}

impl Segmenter {
    /// Puts a model on a device.
    pub fn new(device: &Device, model: &Model) -> Result<Self> {
        Ok(Self(match device {
            Device::Cpu(_) => AnyPredictor::Cpu(Predictor::new(&Cpu, model)?.into()),
            Device::Gpu(gpu) => AnyPredictor::Gpu(Predictor::new(gpu.clone(), model)?.into()),
        }))
    }

    /// Segments an image.
    pub fn predict(&self, image: &Image) -> Result<Prediction> {
        match &self.0 {
            AnyPredictor::Cpu(predictor) => predictor.predict(image, None, &|_| {}),
            AnyPredictor::Gpu(predictor) => predictor.predict(image, None, &|_| {}),
        }
    }
}
