//! The values that a mask file holds, before any is called foreground.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageFormat, Luma};

use super::image::check_size;
use super::image_file::{decode, reader, undecodable};
use crate::error::At;
use crate::{Error, Result};

/// What a file's values stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Grey levels, never rescaled.
    Grey,
    /// Off and on, which go with files of 0 and 1 as well as with files of 0 and 255.
    Bit,
    /// Indices into a palette of classes, where 255 is void.
    Palette,
}

pub(super) struct MaskFile {
    pub width: usize,
    pub values: Vec<u16>,
    pub kind: Kind,
    /// The colours of a palette PNG.
    palette: Vec<u8>,
}

type Values = ImageBuffer<Luma<u16>, Vec<u16>>;

impl MaskFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, None)
    }

    /// With `unpainted`, a file that has clear pixels holds strokes, and those pixels get this value.
    pub fn open_with(path: &Path, unpainted: Option<u16>) -> Result<Self> {
        let reader = reader(path)?;
        let format = reader.format();
        let png = (format == Some(ImageFormat::Png)).then(|| png::Decoder::new(reader.into_inner()).read_info());
        let png = png.transpose().map_err(|cause| undecodable(path, cause))?;
        // A colour that is keyed out is still a value of the mask, not an unpainted part of a layer.
        let is_keyed = png.as_ref().is_some_and(|png| png.info().trns.is_some());
        let palette = png.as_ref().and_then(|png| png.info().palette.as_deref()).unwrap_or_default().to_vec();
        let (values, kind) = match png.map(|png| packed_png(png, path)).transpose()?.flatten() {
            Some(found) => found,
            None => (grey_levels(&decode(path)?, is_keyed, unpainted, path)?, Kind::Grey),
        };
        let file = Self { width: values.width() as usize, values: values.into_raw(), kind, palette };
        if format == Some(ImageFormat::Jpeg) && file.distinct().len() > 2 {
            return Err(Error::file(
                path,
                "is a JPEG, whose compression has altered the labels; threshold it and save it as a PNG",
            ));
        }
        Ok(file)
    }

    /// Replaces the indices of a palette by their shades, if all that are used are grey.
    pub fn resolve_shades(&mut self) {
        let colours = self.palette.as_chunks::<3>().0;
        let is_grey = |&index: &u16| colours.get(usize::from(index)).is_some_and(|colour| *colour == [colour[0]; 3]);
        if self.kind == Kind::Palette && self.distinct().iter().all(is_grey) {
            self.values.iter_mut().for_each(|value| *value = colours[usize::from(*value)][0].into());
            self.kind = Kind::Grey;
        }
    }

    pub fn distinct(&self) -> BTreeSet<u16> {
        self.values.chunk_by(|a, b| a == b).map(|run| run[0]).collect()
    }
}

/// Reads a palette PNG, or a grey one of under 8 bits. `image` would turn the first into colours and stretch the second.
fn packed_png(mut png: png::Reader<BufReader<File>>, path: &Path) -> Result<Option<(Values, Kind)>> {
    let info = png.info();
    let (width, height, bits) = (info.width, info.height, info.bit_depth as usize);
    let kind = match (info.color_type, &info.palette) {
        (png::ColorType::Indexed, Some(palette)) => {
            let is_ramp =
                palette.chunks(3).enumerate().all(|(index, colour)| colour.iter().all(|&c| usize::from(c) == index));
            if is_ramp { Kind::Grey } else { Kind::Palette }
        }
        (png::ColorType::Grayscale, _) if bits == 1 => Kind::Bit,
        (png::ColorType::Grayscale, _) if bits < 8 => Kind::Grey,
        _ => return Ok(None),
    };
    check_size(width as usize, height as usize).at(path)?;
    let orientation = info.exif_metadata.as_deref().and_then(Orientation::from_exif_chunk);
    let stride = (width as usize * bits).div_ceil(8);
    let mut bytes = vec![0; stride * height as usize];
    png.next_frame(&mut bytes).map_err(|cause| undecodable(path, cause))?;
    let mut values = DynamicImage::from(Values::from_fn(width, height, |x, y| {
        let bit = x as usize * bits;
        Luma([u16::from(bytes[y as usize * stride + bit / 8] << (bit % 8) >> (8 - bits))])
    }));
    values.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    let mut values = values.into_luma16();
    // An optimiser stores a black and white picture under a palette of those two, in either order.
    let palette = png.info().palette.as_deref().unwrap_or_default().as_chunks::<3>().0;
    let is_two_tone = palette.contains(&[255; 3]) && palette.iter().all(|colour| [[0; 3], [255; 3]].contains(colour));
    if kind == Kind::Palette && is_two_tone && values.iter().all(|&index| usize::from(index) < palette.len().min(2)) {
        values.iter_mut().for_each(|index| *index = u16::from(palette[usize::from(*index)] != [0; 3]));
        return Ok(Some((values, Kind::Bit)));
    }
    Ok(Some((values, kind)))
}

/// The grey levels of a mask, or its alpha where one colour is painted on a clear layer.
fn grey_levels(decoded: &DynamicImage, is_keyed: bool, unpainted: Option<u16>, path: &Path) -> Result<Values> {
    let colour = decoded.color();
    let channels = usize::from(colour.channel_count());
    let samples: Vec<u16> = if let Some(flat) = decoded.as_flat_samples_u8() {
        flat.samples.iter().map(|&sample| sample.into()).collect()
    } else if let Some(flat) = decoded.as_flat_samples_u16() {
        flat.samples.to_vec()
    } else {
        return Err(Error::file(path, "holds floating-point values; a mask needs whole numbers"));
    };
    let pixels = || samples.chunks_exact(channels);
    let colours = channels - usize::from(colour.has_alpha());
    // An alpha of 0 throughout, over more than one colour, was never set.
    let is_unset = || pixels().all(|pixel| pixel[colours] == 0) && pixels().any(|pixel| pixel != &samples[..channels]);
    let has_layer = colour.has_alpha() && !is_keyed && !is_unset();
    // The faint rim of a stroke is not part of it.
    let faint = unpainted.map_or(0, |_| if colour.bytes_per_pixel() == colour.channel_count() { 127 } else { 32_767 });
    let is_clear = |pixel: &[u16]| has_layer && pixel[colours] <= faint;
    let mut painted = pixels().filter(|pixel| !is_clear(pixel)).map(|pixel| &pixel[..colours]);
    let paint = painted.next();
    let values = if channels == 1 {
        samples
    } else if unpainted.is_none() && pixels().any(is_clear) && painted.all(|other| Some(other) == paint) {
        pixels().map(|pixel| pixel[colours]).collect()
    } else if pixels().all(|pixel| {
        (unpainted.is_some() && is_clear(pixel)) || pixel[..colours].iter().all(|&sample| sample == pixel[0])
    }) {
        pixels().map(|pixel| if is_clear(pixel) { unpainted.unwrap_or(0) } else { pixel[0] }).collect()
    } else {
        return Err(Error::file(path, "is in colour; a mask must be grey or a palette PNG"));
    };
    Ok(Values::from_raw(decoded.width(), decoded.height(), values).expect("one value a pixel"))
}
