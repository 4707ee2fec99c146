//! Decoding image files, by their content and whatever their extension says.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use image::codecs::bmp::BmpDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::entry::Parts;
use super::entry::Size;
use super::raster::checked_len;
use super::{Colour, Decoded, Entry, Purpose, Raster, Samples, is_grey, npy, tiff};
use crate::data::{Depth, Image, MAX_VALUES, check_size};
use crate::{At, Error, Result};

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

fn open(path: &Path) -> Decoded<BufReader<File>> {
    Ok(BufReader::new(File::open(path)?))
}

fn picture(path: &Path, format: ImageFormat) -> Decoded<Raster> {
    let mut reader = ImageReader::with_format(open(path)?, format);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(4 * MAX_VALUES as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize)?;
    if format == ImageFormat::Jpeg && !is_whole_jpeg(&std::fs::read(path)?) {
        return Err("the file is cut short".into());
    }
    let orientation = decoder.orientation()?;
    let raster = Raster::from_picture(DynamicImage::from_decoder(decoder)?)?.oriented(orientation);
    Ok(Raster { is_lossy: format == ImageFormat::Jpeg || is_lossy_webp(path, format)?, ..raster })
}

fn is_lossy_webp(path: &Path, format: ImageFormat) -> Decoded<bool> {
    Ok(format == ImageFormat::WebP && image_webp::WebPDecoder::new(open(path)?)?.is_lossy())
}

/// A PNG's own samples. A colour that is keyed out is still a value of a mask, not an unpainted part of a layer.
fn png_labels(path: &Path) -> Decoded<Raster> {
    let mut png = png::Decoder::new(open(path)?).read_info()?;
    let info = png.info();
    let (width, height, bits) = (info.width as usize, info.height as usize, info.bit_depth as usize);
    check_size(width, height)?;
    let orientation = info.exif_metadata.as_deref().and_then(Orientation::from_exif_chunk);
    let (channels, is_indexed) = (info.color_type.samples(), info.color_type == png::ColorType::Indexed);
    let mut palette = info.palette.as_deref().filter(|_| is_indexed).unwrap_or_default().as_chunks().0.to_vec();
    // The colour under a clear entry is whatever the editor left there.
    let clear = palette.iter_mut().zip(info.trns.as_deref().unwrap_or_default()).filter(|(_, alpha)| **alpha == 0);
    clear.for_each(|(colour, _)| *colour = [0; 3]);
    let mut bytes = vec![0; png.output_buffer_size().ok_or("it is too large")?];
    png.next_frame(&mut bytes)?;
    let samples = match bits {
        8 => Samples::Bytes(bytes),
        16 => Samples::Words(bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect()),
        _ => Samples::unpacked(&bytes, width, bits),
    };
    let raster = Raster::new(width, height, channels, samples)?;
    let raster = Raster { has_alpha: channels % 2 == 0, palette, depth: Depth::Unsigned(bits as u8), ..raster };
    Ok(raster.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

/// The palette of a GIF or BMP, if it has one.
fn palette(path: &Path, format: ImageFormat) -> Decoded<Vec<Colour>> {
    Ok(match format {
        ImageFormat::Bmp => BmpDecoder::new(open(path)?)?.get_palette().unwrap_or_default().to_vec(),
        ImageFormat::Gif => {
            let mut decoder = gif::Decoder::new(open(path)?)?;
            decoder.next_frame_info()?;
            decoder.palette()?.as_chunks().0.to_vec()
        }
        _ => Vec::new(),
    })
}

/// These two formats give every file of few colours a palette, so only one that is not grey stands for classes.
fn with_indices(raster: Raster, palette: Vec<Colour>) -> Decoded<Raster> {
    let Samples::Bytes(bytes) = &raster.samples else { return Ok(raster) };
    if raster.channels < 3 || palette.iter().copied().all(is_grey) {
        return Ok(raster);
    }
    let firsts: std::collections::HashMap<&[u8], u8> =
        palette.iter().zip(0..=255).rev().map(|(colour, index)| (&colour[..], index)).collect();
    let used = || bytes.chunks(raster.channels).map(|pixel| &pixel[..3]);
    let are_grey = used().all(|colour| colour == [colour[0]; 3]);
    match used().map(|colour| firsts.get(colour).copied()).collect::<Option<_>>() {
        // A file of background alone must be read as the others of its set are.
        Some(indices) if !are_grey || used().all(|colour| colour == palette[0]) => {
            Ok(Raster { palette, ..Raster::new(raster.width, raster.height, 1, Samples::Bytes(indices))? })
        }
        _ => Ok(raster),
    }
}

fn is_tiff(head: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic))
}

/// The first bytes of a file, which tell its format.
fn head_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(32).read_to_end(&mut head).map(|_| head)
}

pub(crate) fn is_tiff_file(path: &Path) -> bool {
    head_of(path).is_ok_and(|head| is_tiff(&head))
}

fn plane_of(entry: &Entry) -> Decoded<tiff::Plane> {
    if let Parts::Pages(plane) = &entry.parts {
        return Ok(plane.clone());
    }
    let [plane] = tiff::list_planes(&entry.path)
        .try_into()
        .map_err(|_| "it holds several pages; name it .tif, and each is an image")?;
    Ok(plane)
}

/// Whether a file has more frames than the one that a decoder would give.
fn is_animated(path: &Path, format: ImageFormat) -> Decoded<bool> {
    Ok(match format {
        ImageFormat::Png => {
            let png = png::Decoder::new(open(path)?).read_info()?;
            png.info().animation_control.is_some_and(|animation| animation.num_frames > 1)
        }
        ImageFormat::WebP => image_webp::WebPDecoder::new(open(path)?)?.num_frames() > 1,
        ImageFormat::Gif => {
            let mut options = gif::DecodeOptions::new();
            options.skip_frame_decoding(true);
            let mut decoder = options.read_info(open(path)?)?;
            decoder.next_frame_info()?.is_some() && decoder.next_frame_info().is_ok_and(|second| second.is_some())
        }
        _ => false,
    })
}

pub(crate) fn size(entry: &Entry) -> Decoded<Size> {
    let (path, head) = (&entry.path, head_of(&entry.path)?);
    let [width, height, channels] = if is_tiff(&head) {
        tiff::shape(path, &plane_of(entry)?)?
    } else if head.starts_with(npy::MAGIC) {
        npy::shape(path)?
    } else {
        checked_len(path)?;
        let (width, height) = ImageReader::with_format(open(path)?, image::guess_format(&head)?).into_dimensions()?;
        [width as usize, height as usize, 3]
    };
    check_size(width, height)?;
    Ok(Size { pixels: width * height, channels: channels.max(entry.paths().count()) })
}

fn decode_as(entry: &Entry, head: &[u8], purpose: Purpose) -> Decoded<Raster> {
    let path = &entry.path;
    if is_tiff(head) {
        return tiff::read(path, &plane_of(entry)?, purpose);
    }
    checked_len(path)?;
    if head.starts_with(npy::MAGIC) {
        return npy::raster(path);
    }
    let format = image::guess_format(head).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or("it is not a PNG, JPEG, TIFF, BMP, GIF, WebP, PNM or .npy file")?;
    if is_animated(path, format)? {
        return Err("it is an animation; save its frames as single images, or as a TIFF stack".into());
    }
    match (format, purpose) {
        (ImageFormat::Png, Purpose::Labels) => png_labels(path),
        (format, Purpose::Labels) => with_indices(picture(path, format)?, palette(path, format)?),
        (format, Purpose::Picture) => picture(path, format),
    }
}

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a decoder. A panic there becomes an error about the file, so a program's panic hook
/// need not report it.
pub fn is_decoding() -> bool {
    IS_DECODING.get()
}

/// Decodes a file, or a page of it, as viewers show it.
pub(crate) fn decode(entry: &Entry, purpose: Purpose) -> Result<Raster> {
    let undecodable = |cause: Box<dyn std::error::Error>| -> Error {
        let cause = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        entry.error(format!("cannot be decoded as an image: {cause}"))
    };
    if let Parts::Files(paths) = &entry.parts {
        let channels = paths.iter().map(|path| decode(&Entry::of_file(path), purpose)).collect::<Result<_>>()?;
        return Raster::joined(channels).map_err(undecodable);
    }
    let head = if entry.path.is_dir() { Vec::new() } else { head_of(&entry.path).at(&entry.path)? };
    // A decoder that panics on one file must not end a whole batch.
    let was_decoding = IS_DECODING.replace(true);
    let decoded = std::panic::catch_unwind(|| decode_as(entry, &head, purpose));
    IS_DECODING.set(was_decoding);
    decoded.unwrap_or_else(|_| Err("its decoder failed on it".into())).map_err(undecodable)
}

impl Entry {
    /// Reads the image.
    pub fn open(&self) -> Result<Image> {
        let _stage = crate::profile::stage("decoding");
        Ok(decode(self, Purpose::Picture)?.into_image())
    }

    /// Its size, without decoding it. None if the file cannot be read that far.
    pub fn size(&self) -> Option<Size> {
        size(self).ok()
    }
}
