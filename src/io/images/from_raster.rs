//! From the samples of a file to an image: palettes, alpha, gaps and calibration.

use super::{Raster, Samples};
use crate::data::{Alpha, Depth, Image, Origin, VOID};

/// In a band of opacity, at least this share of the pixels that are not clear are fully opaque.
const OPAQUE_SHARE: f64 = 0.75;

fn without_last<T: Copy>(values: &[T], channels: usize) -> Vec<T> {
    values.chunks(channels).flat_map(|pixel| &pixel[..channels - 1]).copied().collect()
}

impl Raster {
    /// Drops the last channel if it is opacity, and makes gaps of the clear pixels. GDAL and tifffile call any fourth
    /// band alpha, so its values must look like opacity too.
    fn take_alpha(&mut self) -> Alpha {
        if !self.has_alpha {
            return Alpha::Absent;
        }
        let channels = self.channels;
        let band = || (0..self.width * self.height).map(|pixel| self.samples.at((pixel + 1) * channels - 1));
        let top = band().fold(0.0, f32::max);
        let [opaque, clear] = [top, 0.0].map(|level| band().filter(|&own| own == level || own.is_nan()).count());
        let (all, is_full) =
            (self.width * self.height, [Some(1.0), Some(255.0), self.depth.max()].contains(&Some(top)));
        if opaque < all && !(is_full && opaque as f64 >= OPAQUE_SHARE * (all - clear) as f64) {
            return Alpha::Kept;
        }
        // An alpha of 0 throughout was never set.
        if clear > 0 && top > 0.0 {
            let is_clear: Vec<bool> = band().map(|level| level == 0.0).collect();
            self.mark_gaps(|pixel| is_clear[pixel]);
        }
        self.samples = match &self.samples {
            Samples::Bytes(values) => Samples::Bytes(without_last(values, channels)),
            Samples::Words(values) => Samples::Words(without_last(values, channels)),
            Samples::Floats(values) => Samples::Floats(without_last(values, channels)),
        };
        self.channels -= 1;
        self.calibration.truncate(self.channels);
        Alpha::Dropped(top / self.depth.divisor())
    }

    /// Makes plain 8-bit samples of palette indices, and of 1, 2 or 4 bits.
    fn widen(&mut self) {
        let (Samples::Bytes(bytes), Depth::Unsigned(bits)) = (&mut self.samples, self.depth) else { return };
        if !self.palette.is_empty() {
            let colour = |&index: &u8| self.palette.get(usize::from(index)).copied().unwrap_or_default();
            *bytes = bytes.iter().flat_map(colour).collect();
            (self.channels, self.depth) = (3, Depth::Unsigned(8));
        } else if [1, 2, 4].contains(&bits) && self.calibration.is_empty() {
            bytes.iter_mut().for_each(|byte| *byte *= u8::MAX / ((1 << bits) - 1));
            self.depth = Depth::Unsigned(8);
        }
    }

    pub fn into_image(mut self) -> Image {
        self.widen();
        let alpha = self.take_alpha();
        let Self { width, channels, samples, depth, gaps, calibration, .. } = self;
        let is_calibrated = !calibration.is_empty();
        let image = match samples {
            Samples::Bytes(bytes) if depth == Depth::Unsigned(8) && !is_calibrated => {
                Image::from_bytes(width, channels, bytes)
            }
            samples => {
                let mut values = samples.into_floats();
                if is_calibrated {
                    let lines = calibration.iter().cycle();
                    values.iter_mut().zip(lines).for_each(|(value, [scale, offset])| *value = *value * scale + offset);
                } else if depth.divisor() > 1.0 {
                    let divisor = depth.divisor();
                    values.iter_mut().for_each(|value| *value /= divisor);
                }
                Image::from_values(width, channels, values)
            }
        };
        let origin = Origin { depth, alpha, calibration: calibration.into(), white: None };
        image.with_origin(origin).with_gaps(if gaps.contains(&VOID) { gaps } else { Vec::new() })
    }
}
