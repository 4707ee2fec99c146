//! Decoding image files.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::image::{MAX_PIXELS, check_size};
use crate::error::At;
use crate::{Error, Result};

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
