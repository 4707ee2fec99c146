//! Images in memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use image::ColorType;
use ndarray::Array3;

use super::Rect;
use super::image_file::decode;
use crate::Result;
use crate::error::{At, ensure};

/// The most pixels that an image or mask may have.
pub const MAX_PIXELS: usize = 1 << 27;
/// The most channels that an image may have.
pub const MAX_CHANNELS: usize = 48;

const LARGEST: f32 = 1e30;

#[derive(Debug)]
enum Samples {
    /// 255 stands for 1. Most photographs come so, and would take four times the memory as floats.
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

/// Finite values in height × width × channels order. A clone shares them.
#[derive(Clone, Debug)]
pub struct Image {
    width: usize,
    height: usize,
    channels: usize,
    samples: Arc<Samples>,
}

impl Image {
    /// Wraps an array of height × width × channels, in any range of values within ±10³⁰.
    pub fn new(pixels: Array3<f32>) -> Result<Self> {
        let (height, width, channels) = pixels.dim();
        check_size(width, height)?;
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            "the image has {channels} channels; 1 to {MAX_CHANNELS} are supported"
        );
        ensure!(
            pixels.iter().all(|value| value.abs() < LARGEST),
            "the image holds NaN, or values beyond ±{LARGEST:e} such as mark missing data"
        );
        Ok(Self::from_values(
            width,
            channels,
            pixels.as_slice().map_or_else(|| pixels.iter().copied().collect(), <[f32]>::to_vec),
        ))
    }

    /// Wraps whole rows that were derived from a valid image.
    pub(crate) fn from_values(width: usize, channels: usize, values: Vec<f32>) -> Self {
        Self { width, height: values.len() / (width * channels), channels, samples: Arc::new(Samples::Floats(values)) }
    }

    /// Reads a file as viewers show it. Integer samples are scaled to 0–1 and alpha is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        let decoded = decode(path)?;
        let (width, height) = (decoded.width() as usize, decoded.height() as usize);
        let (channels, samples) = match decoded.color() {
            ColorType::L8 | ColorType::La8 => (1, Samples::Bytes(decoded.into_luma8().into_raw())),
            ColorType::Rgb8 | ColorType::Rgba8 => (3, Samples::Bytes(decoded.into_rgb8().into_raw())),
            colour if colour.has_color() => (3, Samples::Floats(decoded.into_rgb32f().into_raw())),
            _ => (1, Samples::Floats(decoded.to_luma32f().into_raw())),
        };
        match samples {
            Samples::Floats(values) => {
                Self::new(Array3::from_shape_vec((height, width, channels), values).at(path)?).at(path)
            }
            bytes => Ok(Self { width, height, channels, samples: Arc::new(bytes) }),
        }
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
        let (bytes, size): (&[u8], _) = match &*self.samples {
            Samples::Bytes(bytes) => (bytes, 1),
            Samples::Floats(floats) => (bytemuck::cast_slice(floats), 4),
        };
        let pixels = || bytes.chunks(size * self.channels);
        let is_grey = self.channels > 1 && pixels().all(|pixel| pixel[size..] == pixel[..pixel.len() - size]);
        let grey: Option<Vec<u8>> = is_grey.then(|| pixels().flat_map(|pixel| &pixel[..size]).copied().collect());
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.width, self.height, grey.as_deref().unwrap_or(bytes)))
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

pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
        "the size is {width}×{height}; 1 to {MAX_PIXELS} pixels are supported"
    );
    Ok(())
}
