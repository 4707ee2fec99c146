//! The scaling of an image's channels, fitted on the training set.

use crate::Result;
use crate::backend::Scaling;
use crate::data::{Conversion, Image, Mask, Units, VOID};

/// What one channel of one image adds to an [`Input`]. Each is a mean over pixels.
#[derive(Clone, Copy, Debug)]
struct ChannelMoments {
    mean: f64,
    variance: f64,
    /// Of the squared difference between neighbours.
    contrast: f64,
}

/// What one image adds to an [`Input`].
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    pixels: f64,
    channels: Vec<ChannelMoments>,
}

impl Moments {
    /// Those of the pixels that have data.
    pub fn of(image: &Image) -> Self {
        let (channels, gaps) = (image.channels(), image.gaps().map_or(&[][..], Mask::labels));
        let pixels = image.pixels_with_data() as f64;
        let (mut row, mut above) = (Vec::new(), Vec::new());
        image.append_row(0, 0..image.width(), &mut above);
        // Sums down each column, about the first pixel so that a large offset costs no precision.
        let origin = above[..channels].repeat(image.width());
        let [mut sums, mut squares, mut steps] = [(); 3].map(|()| vec![0.0; origin.len()]);
        let mut weights = vec![1.0; origin.len()];
        for y in 0..image.height() {
            row.clear();
            image.append_row(y, 0..image.width(), &mut row);
            for (weights, &gap) in weights.chunks_mut(channels).zip(gaps.get(y * image.width()..).unwrap_or_default()) {
                weights.fill(f64::from(gap != VOID));
            }
            let add = |sums: &mut [f64], other: &[f32], power: i32| {
                for ((sum, weight), (&a, &b)) in sums.iter_mut().zip(&weights).zip(row.iter().zip(other)) {
                    let step = f64::from(a) - f64::from(b);
                    *sum += weight * if power == 1 { step } else { step * step };
                }
            };
            add(&mut sums, &origin, 1);
            add(&mut squares, &origin, 2);
            add(&mut steps, &above, 2);
            add(&mut steps, &row[channels..], 2);
            std::mem::swap(&mut row, &mut above);
        }
        let of_channel = |channel: usize| {
            let [mean, square, step] = [&sums, &squares, &steps]
                .map(|sums| sums[channel..].iter().step_by(channels).sum::<f64>() / pixels.max(1.0));
            ChannelMoments {
                mean: f64::from(origin[channel]) + mean,
                variance: square - mean * mean,
                contrast: step / 2.0,
            }
        };
        Self { pixels, channels: (0..channels).map(of_channel).collect() }
    }

    pub fn channels(&self) -> usize {
        self.channels.len()
    }
}

/// Centres and scales channels, the same for every image, so that a blank frame stays blank.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub(crate) scaling: Scaling,
    /// One over the mean squared difference between neighbours, after scaling.
    pub(crate) contrast_scale: f32,
    /// Those of the training images. Files of format versions 1 and 2 have none.
    pub(crate) units: Option<Units>,
}

impl Input {
    /// Fits the scaling of as many channels as any image has. A grey image stands for equal channels.
    pub(crate) fn fit(images: &[&Moments], units: Option<Units>) -> Self {
        let channels = images.iter().map(|image| image.channels()).max().unwrap_or(1);
        let pixels: f64 = images.iter().map(|image| image.pixels).sum();
        let (mut mean, mut variance, mut contrast) = (Vec::new(), Vec::new(), Vec::new());
        for channel in 0..channels {
            let average = |term: &dyn Fn(ChannelMoments) -> f64| {
                let weighted =
                    |image: &&Moments| image.pixels * term(image.channels[channel.min(image.channels() - 1)]);
                images.iter().map(weighted).sum::<f64>() / pixels
            };
            let centre = average(&|image| image.mean);
            mean.push(centre as f32);
            variance.push(average(&|image| image.variance + (image.mean - centre).powi(2)));
            contrast.push(average(&|image| image.contrast));
        }
        if channels == 3 {
            // One scale for red, green and blue keeps grey grey.
            variance = vec![variance.iter().sum::<f64>() / 3.0; 3];
        }
        let inverse = |value: f64| if value > 1e-70 { value.recip() } else { 1.0 };
        let scale = variance.iter().map(|&variance| inverse(variance).sqrt() as f32).collect();
        let contrast: f64 =
            contrast.iter().zip(&variance).map(|(contrast, &variance)| contrast * inverse(variance)).sum();
        Self { scaling: Scaling { mean, scale }, contrast_scale: inverse(contrast) as f32, units }
    }

    /// The number of channels that the model reads.
    pub fn channels(&self) -> usize {
        self.scaling.channels()
    }

    /// An image in the channels and units of the training images. One that fits no reading is refused.
    pub(crate) fn convert(&self, image: &Image) -> Result<Image> {
        // A model that has no units was trained on its files' stored numbers.
        let (units, image) = match self.units {
            Some(units) => (units, image.clone()),
            None => (Units::guessed(self.usual_range()), image.uncalibrated()),
        };
        self.scaling.check_channels(image.channels_towards(self.channels()))?;
        Ok(Conversion::to_model(&image, self.channels(), &units)?.apply(&image))
    }

    /// From four deviations below the mean to as far above, in the first three channels together.
    pub(crate) fn usual_range(&self) -> [f32; 2] {
        let colours = self.scaling.mean.iter().zip(&self.scaling.scale).take(3);
        let ends = colours.map(|(mean, scale)| [mean - 4.0 / scale, mean + 4.0 / scale]);
        ends.fold([f32::MAX, f32::MIN], |all, own| [all[0].min(own[0]), all[1].max(own[1])])
    }
}
