//! Images as floating-point arrays.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use ndarray::{Array3, ArrayView3};

use crate::error::{At, ensure};
use crate::{Error, Result};

/// The most pixels that an image or mask may have.
pub const MAX_PIXELS: usize = 1 << 27;
/// The most channels that an image may have.
pub const MAX_CHANNELS: usize = 48;

/// Finite values in height × width × channels order.
#[derive(Clone, Debug, PartialEq)]
pub struct Image(Array3<f32>);

impl Image {
    /// Wraps an array of height × width × channels, in any range of values.
    pub fn new(pixels: Array3<f32>) -> Result<Self> {
        let (height, width, channels) = pixels.dim();
        check_size(width, height)?;
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            "the image has {channels} channels; 1 to {MAX_CHANNELS} are supported"
        );
        ensure!(pixels.iter().all(|value| value.is_finite()), "the image holds NaN or infinite values");
        Ok(Self(if pixels.is_standard_layout() { pixels } else { pixels.as_standard_layout().into_owned() }))
    }

    /// Wraps a standard-layout array that was derived from a valid image.
    pub(crate) fn from_pixels(pixels: Array3<f32>) -> Self {
        Self(pixels)
    }

    /// Reads a file as viewers show it. Integer samples are scaled to 0–1 and alpha is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        let decoded = decode(path)?;
        let (width, height) = (decoded.width() as usize, decoded.height() as usize);
        let (channels, values) = if decoded.color().has_color() {
            (3, decoded.into_rgb32f().into_raw())
        } else {
            (1, decoded.to_luma32f().into_raw())
        };
        Self::new(Array3::from_shape_vec((height, width, channels), values).at(path)?).at(path)
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.0.dim().1
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.0.dim().0
    }

    /// The number of values in a pixel.
    pub fn channels(&self) -> usize {
        self.0.dim().2
    }

    /// The values, as height × width × channels.
    pub fn pixels(&self) -> ArrayView3<'_, f32> {
        self.0.view()
    }

    pub(crate) fn values(&self) -> &[f32] {
        self.0.as_slice().expect("`new` makes the layout standard")
    }
}

pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
        "the size is {width}×{height}; 1 to {MAX_PIXELS} pixels are supported"
    );
    Ok(())
}

/// Opens a file by its content, whatever its extension says.
pub(super) fn reader(path: &Path) -> Result<ImageReader<BufReader<File>>> {
    ImageReader::open(path).and_then(ImageReader::with_guessed_format).at(path)
}

pub(super) fn undecodable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be decoded as an image: {}", cause.to_string().trim()))
}

/// Decodes a file and applies its EXIF orientation.
pub(super) fn decode(path: &Path) -> Result<DynamicImage> {
    let mut reader = reader(path)?;
    if reader.format() == Some(ImageFormat::Tiff) {
        let pages = tiff::decoder::Decoder::new(BufReader::new(File::open(path).at(path)?));
        if pages.is_ok_and(|pages| pages.more_images()) {
            return Err(Error::file(path, "holds several pages; save each page as a file of its own"));
        }
    }
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(16 * MAX_PIXELS as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|cause| undecodable(path, cause))?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize).at(path)?;
    let orientation = decoder.orientation().map_err(|cause| undecodable(path, cause))?;
    let mut decoded = DynamicImage::from_decoder(decoder).map_err(|cause| undecodable(path, cause))?;
    decoded.apply_orientation(orientation);
    Ok(decoded)
}
