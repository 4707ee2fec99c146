//! Images in memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ndarray::Array3;

use super::image_file::{Purpose, decode};
use super::raster::{self, Raster, check_shape};
use super::{Entry, Rect};
use crate::Result;
use crate::error::ensure;

/// The most pixels that an image or mask may have.
pub const MAX_PIXELS: usize = 1 << 28;
/// The most channels that an image may have.
pub const MAX_CHANNELS: usize = 48;

/// The most values, of all channels together, that an image may have.
pub const MAX_VALUES: usize = 1 << 30;
/// The largest file that is read in one piece. A TIFF is read page by page, and may be larger.
pub const MAX_FILE_BYTES: u64 = 9 << 30;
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
        check_shape(width, height, channels)?;
        let values = pixels.as_slice().map_or_else(|| pixels.iter().copied().collect(), <[f32]>::to_vec);
        Self::checked(width, channels, values)
    }

    fn checked(width: usize, channels: usize, values: Vec<f32>) -> Result<Self> {
        ensure!(
            values.iter().all(|value| value.abs() < LARGEST),
            "the image holds NaN, or values beyond ±{LARGEST:e} such as mark missing data"
        );
        Ok(Self::from_values(width, channels, values))
    }

    /// Wraps whole rows of 8-bit values.
    pub(crate) fn from_bytes(width: usize, channels: usize, bytes: Vec<u8>) -> Self {
        Self { width, height: bytes.len() / (width * channels), channels, samples: Arc::new(Samples::Bytes(bytes)) }
    }

    /// Wraps whole rows that were derived from a valid image.
    pub(crate) fn from_values(width: usize, channels: usize, values: Vec<f32>) -> Self {
        Self { width, height: values.len() / (width * channels), channels, samples: Arc::new(Samples::Floats(values)) }
    }

    /// Reads a file as viewers show it. Unsigned samples of up to 16 bits are scaled to 0–1, and alpha is dropped.
    ///
    /// A stack is refused: [`list_images`](super::list_images) gives its pages, and [`Entry::open`] reads one.
    pub fn open(path: &Path) -> Result<Self> {
        Entry::of_file(path).open()
    }

    pub(super) fn read(entry: &Entry) -> Result<Self> {
        fn without_alpha<T: Copy>(values: Vec<T>, all: usize, kept: usize) -> Vec<T> {
            if kept == all { values } else { values.chunks(all).flat_map(|pixel| &pixel[..kept]).copied().collect() }
        }
        let Raster { width, channels: all, samples, has_alpha, palette, bits, .. } = decode(entry, Purpose::Picture)?;
        let mut channels = all - usize::from(has_alpha);
        let values = match samples {
            raster::Samples::Bytes(mut bytes) => {
                if !palette.is_empty() {
                    channels = 3;
                    let colour = |&index: &u8| palette.get(usize::from(index)).copied().unwrap_or_default();
                    bytes = bytes.iter().flat_map(colour).collect();
                } else if let Some(bits) = bits {
                    bytes.iter_mut().for_each(|byte| *byte *= u8::MAX / ((1 << bits) - 1));
                } else {
                    bytes = without_alpha(bytes, all, channels);
                }
                return Ok(Self::from_bytes(width, channels, bytes));
            }
            raster::Samples::Words(words) => words.into_iter().map(|word| f32::from(word) / 65_535.0).collect(),
            raster::Samples::Floats(floats) => floats,
        };
        Self::checked(width, channels, without_alpha(values, all, channels)).map_err(|cause| entry.fault(cause))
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

pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
        "the size is {width}×{height}; 1 to {MAX_PIXELS} pixels are supported"
    );
    Ok(())
}
