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

/// Whether the picture's data reaches its end marker. The decoder would fill what is missing with a flat colour.
fn is_whole_jpeg(mut bytes: &[u8]) -> bool {
    loop {
        bytes = match bytes {
            [0xff, 0xda, data @ ..] => return data.windows(2).any(|pair| pair == [0xff, 0xd9]),
            // Segments are stepped over, since a thumbnail inside one has markers of its own.
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                bytes.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, rest @ ..] => rest,
            [] => return false,
        };
    }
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
    if reader.format() == Some(ImageFormat::Jpeg) && !is_whole_jpeg(&std::fs::read(path).at(path)?) {
        return Err(undecodable(path, "the file is cut short"));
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
