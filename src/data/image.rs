//! Images in memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array3;

use super::{Depth, Mask, Rect, VOID, check_shape, gaps};
use crate::{Result, ensure};

/// Values of this size mark missing data, as the least float does.
const LARGEST: f32 = 1e30;

/// What has become of a last band that the file calls alpha.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Alpha {
    Absent,
    /// It looked like opacity, and had this value where it was not clear.
    Dropped(f32),
    /// It looked like data, and is the last channel.
    Kept,
}

impl Alpha {
    /// The channels of an image that has `own`, once this band has been put back or dropped to come nearer `wanted`.
    pub fn channels_towards(self, own: usize, wanted: usize) -> usize {
        match self {
            Self::Dropped(_) if wanted == own + 1 => wanted,
            Self::Kept if wanted != own && (wanted + 1 == own || matches!(wanted, 1 | 3)) => own - 1,
            _ => own,
        }
    }
}

/// How an image's values came about.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub depth: Depth,
    pub alpha: Alpha,
    /// The scale and offset that each channel's numbers have been given. Usually empty.
    pub calibration: Arc<[[f32; 2]]>,
    /// The number that stands for white, if the user has said so.
    pub white: Option<f32>,
}

#[derive(Debug)]
enum Samples {
    /// 255 stands for 1. Most photographs come so, and would take four times the memory as floats.
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

/// Finite values in height × width × channels order. A clone shares them.
///
/// Pixels that have no data are its *gaps*. Their values continue those around them.
#[derive(Clone, Debug)]
pub struct Image {
    width: usize,
    height: usize,
    channels: usize,
    samples: Arc<Samples>,
    gaps: Option<Arc<Mask>>,
    origin: Origin,
}

impl Image {
    /// Wraps an array of height × width × channels, in any units. A pixel with NaN, or a value beyond ±10³⁰, is a gap.
    pub fn new(pixels: Array3<f32>) -> Result<Self> {
        let (height, width, channels) = pixels.dim();
        check_shape(width, height, channels)?;
        let values = pixels.as_slice().map_or_else(|| pixels.iter().copied().collect(), <[f32]>::to_vec);
        Ok(Self::from_values(width, channels, values).with_gaps(Vec::new()))
    }

    fn from_samples([width, height, channels]: [usize; 3], samples: Samples) -> Self {
        let depth = if matches!(samples, Samples::Bytes(_)) { Depth::Unsigned(8) } else { Depth::Float };
        let origin = Origin { depth, alpha: Alpha::Absent, calibration: Arc::default(), white: None };
        Self { width, height, channels, samples: Arc::new(samples), gaps: None, origin }
    }

    /// Wraps whole rows of 8-bit values.
    pub(crate) fn from_bytes(width: usize, channels: usize, bytes: Vec<u8>) -> Self {
        Self::from_samples([width, bytes.len() / (width * channels), channels], Samples::Bytes(bytes))
    }

    /// Wraps whole rows that were derived from a valid image.
    pub(crate) fn from_values(width: usize, channels: usize, values: Vec<f32>) -> Self {
        Self::from_samples([width, values.len() / (width * channels), channels], Samples::Floats(values))
    }

    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The image with other values for the same pixels, in as many channels as there are values for.
    pub(crate) fn with_values(self, values: Vec<f32>) -> Self {
        Self { channels: values.len() / self.frame().area(), samples: Arc::new(Samples::Floats(values)), ..self }
    }

    /// The image with gaps where `gaps`, which may be empty, is void, and where it has values that mark missing data.
    pub(crate) fn with_gaps(mut self, mut gaps: Vec<u8>) -> Self {
        if let Samples::Floats(values) = &*self.samples {
            let is_missing = |value: &f32| value.is_nan() || value.abs() >= LARGEST;
            if values.iter().fold(false, |any, value| any | is_missing(value)) {
                gaps.resize(self.frame().area(), 0);
                let pixels = gaps.iter_mut().zip(values.chunks(self.channels));
                pixels.filter(|(_, pixel)| pixel.iter().any(is_missing)).for_each(|(gap, _)| *gap = VOID);
            }
        }
        if !gaps.contains(&VOID) {
            return self;
        }
        let mut values = self.window(self.frame());
        gaps::fill(&mut values, &gaps, self.width);
        self.samples = Arc::new(match &*self.samples {
            Samples::Bytes(_) => Samples::Bytes(values.into_iter().map(|value| (255.0 * value + 0.5) as u8).collect()),
            Samples::Floats(_) => Samples::Floats(values),
        });
        Self { gaps: Some(Arc::new(Mask::from_labels(self.width, gaps))), ..self }
    }

    /// The image with the gaps of a larger or smaller copy of it.
    pub(crate) fn with_gaps_of(self, other: &Self) -> Self {
        Self { gaps: other.gaps().map(|gaps| Arc::new(gaps.clone().resized(self.frame()))), ..self }
    }

    /// A mask that is [`VOID`] at its gaps and background elsewhere, if it has any.
    pub fn gaps(&self) -> Option<&Mask> {
        self.gaps.as_deref()
    }

    /// The number of pixels that are not gaps.
    pub fn pixels_with_data(&self) -> usize {
        self.frame().area() - self.gaps().map_or(0, |gaps| gaps.count(VOID))
    }

    /// The image with its units stated: the stored number that stands for white, such as 4095 for 12 bits in a 16-bit
    /// file. A type that cannot hold that number keeps its own white.
    pub fn with_white(mut self, white: f32) -> Result<Self> {
        ensure!(white.is_normal() && white > 0.0, "white must be a number above 0, but is {white}");
        self.origin.white = Some(self.depth().max().map_or(white, |max| white.min(max)));
        Ok(self)
    }

    pub(crate) fn stated_white(&self) -> Option<f32> {
        self.origin.white
    }

    /// The type of its numbers. Calibrated ones are measurements, whatever they were stored as.
    pub(crate) fn depth(&self) -> Depth {
        if self.origin.calibration.is_empty() { self.origin.depth } else { Depth::Float }
    }

    pub(crate) fn alpha(&self) -> Alpha {
        self.origin.alpha
    }

    /// The image as it is stored, without its file's scale and offset.
    pub(crate) fn uncalibrated(&self) -> Self {
        let Origin { depth, calibration, .. } = &self.origin;
        if calibration.is_empty() {
            return self.clone();
        }
        let stored = |(value, [scale, offset]): (f32, &[f32; 2])| (value - offset) / scale / depth.divisor();
        let values = self.window(self.frame()).into_iter().zip(calibration.iter().cycle()).map(stored).collect();
        self.clone().with_values(values).with_origin(Origin { calibration: Arc::default(), ..self.origin.clone() })
    }

    /// The channels that [`Image::with_channels`] gives it.
    pub(crate) fn channels_towards(&self, wanted: usize) -> usize {
        self.origin.alpha.channels_towards(self.channels, wanted)
    }

    /// The image with its alpha band put back or dropped, if that brings it nearer to some number of channels.
    pub(crate) fn with_channels(&self, wanted: usize) -> Self {
        let (own, channels) = (self.channels, self.channels_towards(wanted));
        if channels == own {
            return self.clone();
        }
        let (values, mut gaps) = (self.window(self.frame()), Vec::new());
        let pixels = values.chunks(own);
        let values = if let Alpha::Dropped(opaque) = self.origin.alpha {
            pixels.flat_map(|pixel| pixel.iter().copied().chain([opaque])).collect()
        } else {
            let was_gap = |pixel: usize| self.gaps().is_some_and(|gaps| gaps.labels()[pixel] == VOID);
            let is_clear = pixels.clone().enumerate().map(|(pixel, own)| own[channels] == 0.0 || was_gap(pixel));
            gaps.extend(is_clear.map(|is_clear| if is_clear { VOID } else { 0 }));
            pixels.flat_map(|pixel| &pixel[..channels]).copied().collect()
        };
        let origin = Origin { alpha: Alpha::Absent, ..self.origin.clone() };
        self.clone().with_values(values).with_origin(origin).with_gaps(gaps)
    }

    /// The least and the greatest value, unless the image has 8 bits, whose range is known.
    pub(crate) fn range(&self) -> Option<[f32; 2]> {
        let Samples::Floats(values) = &*self.samples else { return None };
        Some(values.iter().fold([f32::MAX, f32::MIN], |[low, high], &value| [low.min(value), high.max(value)]))
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of values in a pixel.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The whole image as a rectangle.
    pub fn frame(&self) -> Rect {
        Rect::whole(self.width, self.height)
    }

    /// A copy of the values, as height × width × channels.
    pub fn pixels(&self) -> Array3<f32> {
        Array3::from_shape_vec((self.height, self.width, self.channels), self.window(self.frame())).expect("whole rows")
    }

    /// A hash that a copy of it shares, also one that is grey saved as colour.
    pub(crate) fn fingerprint(&self) -> u64 {
        let (bytes, size) = self.stored();
        let pixels = || bytes.chunks(size * self.channels);
        let is_grey = self.channels > 1 && pixels().all(|pixel| pixel[size..] == pixel[..pixel.len() - size]);
        let grey: Option<Vec<u8>> = is_grey.then(|| pixels().flat_map(|pixel| &pixel[..size]).copied().collect());
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.width, self.height, grey.as_deref().unwrap_or(bytes)))
    }

    /// All values, pixel by pixel, without a copy where that can be avoided.
    pub(crate) fn into_values(mut self) -> Vec<f32> {
        match Arc::get_mut(&mut self.samples) {
            Some(Samples::Floats(values)) => std::mem::take(values),
            _ => self.window(self.frame()),
        }
    }

    /// Its values as they are stored, and the bytes of each: 1, or 4 for a float.
    pub(crate) fn stored(&self) -> (&[u8], usize) {
        match &*self.samples {
            Samples::Bytes(bytes) => (bytes, 1),
            Samples::Floats(floats) => (bytemuck::cast_slice(floats), 4),
        }
    }

    /// The values of a rectangle, pixel by pixel.
    pub(crate) fn window(&self, rect: Rect) -> Vec<f32> {
        let mut values = Vec::with_capacity(rect.area() * self.channels);
        rect.rows().for_each(|y| self.append_row(y, rect.columns(), &mut values));
        values
    }

    /// Adds the values of part of a row to `values`.
    pub(crate) fn append_row(&self, y: usize, columns: Range<usize>, values: &mut Vec<f32>) {
        let span = (y * self.width + columns.start) * self.channels..(y * self.width + columns.end) * self.channels;
        match &*self.samples {
            Samples::Bytes(bytes) => values.extend(bytes[span].iter().map(|&byte| f32::from(byte) / 255.0)),
            Samples::Floats(floats) => values.extend_from_slice(&floats[span]),
        }
    }
}
