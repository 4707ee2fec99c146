//! What a model keeps of pretrained features: which backbone made them, and a linear map of them to scores.

use super::Backbone;
use crate::backend::luma;
use crate::data::Image;
use crate::unary::Input;
use crate::{Result, ensure};

/// How an image is shown to a backbone, which expects red, green and blue from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Exposure {
    /// The values that become 0 and 1, the same for every image.
    pub range: [f32; 2],
    /// Whether the model was trained on grey images.
    pub is_grey: bool,
}

impl Exposure {
    /// From the range of each training image. Values of 8 bits, which have none, are shown as they are. Any others are
    /// stretched alike, as far as most of them reach.
    pub fn fit(input: &Input, ranges: impl Iterator<Item = Option<[f32; 2]>>) -> Self {
        let ranges = ranges.collect::<Option<Vec<_>>>().unwrap_or_default();
        let [low, high] = ranges.iter().fold([f32::MAX, f32::MIN], |all, own| [all[0].min(own[0]), all[1].max(own[1])]);
        let [least, most] = input.usual_range();
        let range = Some([low.max(least), high.min(most)]).filter(|[low, high]| low < high).unwrap_or([0.0, 1.0]);
        Self { range, is_grey: input.channels() == 1 }
    }

    /// Red, green and blue from the first three channels.
    pub fn apply(self, image: &Image) -> Image {
        let [low, high] = self.range;
        let shown = |pixel: &[f32]| {
            let colour =
                [0, 1, 2].map(|channel| ((pixel[channel.min(pixel.len() - 1)] - low) / (high - low)).clamp(0.0, 1.0));
            if self.is_grey && pixel.len() > 1 { [luma(&colour); 3] } else { colour }
        };
        let values = image.window(image.frame()).chunks(image.channels()).flat_map(shown).collect();
        Image::from_values(image.width(), 3, values)
    }
}

/// The log odds that a patch is of each class, as a linear function of its features.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub(crate) checksum: String,
    pub(crate) exposure: Exposure,
    /// The scores of a patch: as many as the model has for a pixel.
    pub(crate) planes: usize,
    /// For each of those, one for each feature and a bias.
    pub(crate) weights: Vec<f32>,
    /// The weights that it was fitted on, if they are at hand. They are not in a model's file.
    pub(crate) backbone: Option<Backbone>,
}

/// The log odds of one patch under each of some rows of weights that end in a bias.
pub(crate) fn log_odds(weights: &[f32], features: &[f32]) -> impl Iterator<Item = f32> {
    let of_row =
        |row: &[f32]| ndarray::aview1(&row[..features.len()]).dot(&ndarray::aview1(features)) + row[features.len()];
    weights.chunks(features.len() + 1).map(of_row)
}

impl Probe {
    /// The SHA-256 of the backbone's weights, in hexadecimal.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    /// The features of a patch.
    pub(crate) fn width(&self) -> usize {
        self.weights.len() / self.planes - 1
    }

    /// Refuses any weights but those that the probe was fitted on.
    pub(crate) fn check(&self, backbone: &Backbone) -> Result<()> {
        ensure!(
            backbone.checksum() == self.checksum,
            "the model was trained on DINOv2 weights with the SHA-256 {}, but these have {}",
            self.checksum,
            backbone.checksum()
        );
        ensure!(backbone.width() == self.width(), "the model is damaged: its probe does not fit its backbone");
        Ok(())
    }

    /// The weights that it was fitted on, from the Hugging Face cache or hub. `progress` hears of a download.
    pub fn fetch_backbone(&self, progress: &dyn Fn(f64)) -> Result<Backbone> {
        ensure!(
            self.checksum == Backbone::PUBLISHED_CHECKSUM,
            "the model was trained on other weights than those of {}, with the SHA-256 {}; \
             name their folder as `weights=DIR`",
            Backbone::REPOSITORY,
            self.checksum
        );
        Backbone::fetch(progress)
    }

    /// The log odds of each patch.
    pub(crate) fn scores(&self, patches: Image) -> Image {
        let (width, channels, features) = (patches.width(), patches.channels(), patches.into_values());
        let scores = features.chunks(channels).flat_map(|patch| log_odds(&self.weights, patch));
        Image::from_values(width, self.planes, scores.collect())
    }
}
