//! The scaling of an image's channels, fitted on the training set.

use rayon::prelude::*;

use crate::Result;
use crate::data::Image;
use crate::error::ensure;

/// No sane pixel is this many deviations from the mean. The cap keeps squares of stray values finite.
const MOST_DEVIATIONS: f32 = 1e4;

/// Centres and scales channels, the same for every image, so that a blank frame stays blank.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub(super) mean: Vec<f32>,
    pub(super) scale: Vec<f32>,
    /// One over the mean squared difference between neighbours, after scaling.
    pub(super) contrast_scale: f32,
}

/// Channel `channel` of a pixel. A grey pixel stands for any number of equal channels.
#[inline(always)]
fn sample(pixel: &[f32], channel: usize) -> f32 {
    pixel[channel.min(pixel.len() - 1)]
}

impl Input {
    /// Fits the scaling of `channels` channels.
    pub(crate) fn fit(images: &[&Image], channels: usize) -> Self {
        let pixels: f64 = images.iter().map(|image| (image.width() * image.height()) as f64).sum();
        let average = |term: &(dyn Fn(&Image) -> f64 + Sync)| {
            images.par_iter().map(|image| term(image)).collect::<Vec<_>>().iter().sum::<f64>() / pixels
        };
        let values = |image: &Image, channel: usize| -> Vec<f64> {
            image.values().chunks_exact(image.channels()).map(|pixel| sample(pixel, channel).into()).collect()
        };
        let (mut mean, mut variance, mut contrast) = (Vec::new(), Vec::new(), Vec::new());
        for channel in 0..channels {
            let centre = average(&|image| values(image, channel).iter().sum());
            mean.push(centre as f32);
            variance.push(average(&|image| values(image, channel).iter().map(|value| (value - centre).powi(2)).sum()));
            contrast.push(average(&|image| {
                let values = values(image, channel);
                let across = values.chunks(image.width()).flat_map(|row| row.iter().zip(&row[1..]));
                across.chain(values.iter().zip(&values[image.width()..])).map(|(a, b)| (a - b).powi(2) / 2.0).sum()
            }));
        }
        if channels == 3 {
            // One scale for red, green and blue keeps grey grey.
            variance = vec![variance.iter().sum::<f64>() / 3.0; 3];
        }
        let inverse = |value: f64| if value > 1e-30 { value.recip() } else { 1.0 };
        let scale = variance.iter().map(|&variance| inverse(variance).sqrt() as f32).collect();
        let contrast: f64 =
            contrast.iter().zip(&variance).map(|(contrast, &variance)| contrast * inverse(variance)).sum();
        Self { mean, scale, contrast_scale: inverse(contrast) as f32 }
    }

    /// The number of channels that the model reads.
    pub fn channels(&self) -> usize {
        self.mean.len()
    }

    /// The scaled channels, one plane after another. Grey and colour are converted to each other.
    pub fn planes(&self, image: &Image) -> Result<Vec<f32>> {
        let (found, wanted) = (image.channels(), self.channels());
        ensure!(
            found == wanted || matches!((found, wanted), (1, 3) | (3, 1)),
            "the image has {found} channels but the model takes {wanted}"
        );
        let mut planes = Vec::with_capacity(wanted * image.width() * image.height());
        for (channel, (mean, scale)) in self.mean.iter().zip(&self.scale).enumerate() {
            planes.extend(image.values().chunks_exact(found).map(|pixel| {
                let value = if found > wanted {
                    0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]
                } else {
                    sample(pixel, channel)
                };
                ((value - mean) * scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
            }));
        }
        Ok(planes)
    }
}
