//! TIFF files: stacks, any number of channels, any type of number, and GDAL's conventions for missing data.

mod axes;
mod directory;
mod planes;
mod samples;
mod tags;

use std::path::Path;

use image::metadata::Orientation;

use self::directory::{Page, Tiff};
use self::planes::Location;
use self::samples::{PALETTE, WHITE_IS_ZERO};
use self::tags::{
    BITS, COLOUR, COLOUR_MAP, DESCRIPTION, GDAL_METADATA, GDAL_NODATA, HEIGHT, IMAGE_DEPTH, ORIENTATION, PHOTOMETRIC,
    SAMPLES, STORAGE, WIDTH,
};
use super::{Colour, Decoded, Purpose, Raster, Samples};
use crate::data::{Depth, Rect, VOID, check_shape};
use crate::io::xml;

pub(crate) use planes::{Plane, list_planes};

/// The width, height and channels of an image.
pub(crate) fn shape(path: &Path, plane: &Plane) -> Decoded<[usize; 3]> {
    let pages = plane.as_ref().map_err(String::as_str)?;
    let (first, _) = Tiff::open(path)?.page(pages[0].offset, &[WIDTH, HEIGHT, SAMPLES])?;
    let [width, height] = first.size();
    Ok([width, height, pages.len() * usize::from(first.tags().samples_per_pixel())])
}

/// Marks the pixels that GDAL takes to have no data: by their value, by a block that is left out, or by a mask.
fn mark_gaps(tiff: &Tiff, page: &Page, mask: Option<u64>, raster: &mut Raster) -> Decoded<()> {
    let text = page.text(GDAL_NODATA).trim();
    if !text.is_empty() {
        // Windows prints NaN and infinity in its own ways, as `-nan(ind)` or `1.#INF`. Both are gaps in any file.
        let number = if text.contains(['#', '(']) { "nan".into() } else { text.replace(',', ".") };
        let value: f64 = number.parse().map_err(|_| format!("its GDAL_NODATA, {text:?}, is no number"))?;
        let is_half = raster.depth == Depth::Float && page.number(BITS) == Some(16);
        raster.mark_value(if is_half { half::f16::from_f64(value).to_f32() } else { value as f32 });
        let (width, frame) = (raster.width, Rect::whole(raster.width, raster.height));
        for block in samples::blocks(page)?.iter().filter(|block| block.is_left_out()) {
            block.rect.within(frame).of_mut(raster.gaps_mut(), width).for_each(|row| row.fill(VOID));
        }
    }
    if let Some(offset) = mask {
        let shown = samples::read(tiff, &tiff.page(offset, &STORAGE)?.0)?;
        raster.mark_gaps(|pixel| shown.samples.at(pixel * shown.channels) == 0.0);
    }
    Ok(())
}

/// The scale and offset of each band, from GDAL's metadata or a straight line of ImageJ's. Empty if there are none.
fn calibration(page: &Page, description: &str, channels: usize) -> Decoded<Vec<[f32; 2]>> {
    let mut lines = vec![[1.0, 0.0]; channels];
    if axes::imagej_value(description, "cf") == Some("0") {
        let term = |key: &str| axes::imagej_value(description, key)?.parse::<f32>().ok();
        lines.fill([term("c1").unwrap_or(1.0), term("c0").unwrap_or(0.0)]);
    }
    if page.text(GDAL_METADATA).contains("role=") {
        let document = xml::parse(page.text(GDAL_METADATA)).map_err(|cause| format!("its GDAL_METADATA {cause}"))?;
        for item in document.descendants() {
            let term = ["scale", "offset"].iter().position(|&role| item.attribute("role") == Some(role));
            let band = item.attribute("sample").and_then(|band| band.parse::<usize>().ok());
            let value = item.text().and_then(|text| text.trim().parse().ok());
            if let (Some(term), Some(line), Some(value)) = (term, band.and_then(|band| lines.get_mut(band)), value) {
                line[term] = value;
            }
        }
    }
    if lines.iter().any(|[scale, offset]| !(scale.is_normal() && offset.is_finite())) {
        return Err("the scale or offset in its GDAL_METADATA or ImageDescription is not a usable number".into());
    }
    Ok(if lines.iter().all(|&line| line == [1.0, 0.0]) { Vec::new() } else { lines })
}

fn palette(page: &Page) -> Vec<Colour> {
    let colours = page.numbers(COLOUR_MAP);
    // TIFF's colours have 16 bits, but some programs write 8.
    let (count, shift) = (colours.len() / 3, if colours.iter().all(|&level| level < 256) { 0 } else { 8 });
    (0..count).map(|index| [0, 1, 2].map(|part| (colours[part * count + index] >> shift) as u8)).collect()
}

fn read_page(tiff: &Tiff, location: Location, purpose: Purpose, is_whole_image: bool) -> Decoded<Raster> {
    let others = [ORIENTATION, IMAGE_DEPTH, GDAL_METADATA, GDAL_NODATA];
    let (page, _) = tiff.page(location.offset, &[&STORAGE[..], &COLOUR, &others].concat())?;
    let mut raster = samples::read(tiff, &page)?;
    mark_gaps(tiff, &page, location.mask, &mut raster)?;
    // The colours of a single channel among several, and of floats or signed numbers, only say how to show it.
    match (page.number(PHOTOMETRIC).filter(|_| is_whole_image), raster.depth) {
        (Some(PALETTE), Depth::Unsigned(..=8)) if raster.channels == 1 => raster.palette = palette(&page),
        // NumPy's booleans and ImageJ's masks are stored so too, with the foreground as the higher value.
        (Some(WHITE_IS_ZERO), Depth::Unsigned(bits @ ..=16)) if purpose == Purpose::Picture => {
            let (white, step) = (u16::MAX >> (16 - bits), if raster.has_alpha { 2 } else { 1 });
            match &mut raster.samples {
                Samples::Bytes(values) => values.iter_mut().step_by(step).for_each(|value| *value ^= white as u8),
                Samples::Words(values) => values.iter_mut().step_by(step).for_each(|value| *value ^= white),
                Samples::Floats(_) => {}
            }
        }
        _ => {}
    }
    if purpose == Purpose::Picture && raster.palette.is_empty() {
        // ImageJ describes a whole stack in its first page.
        let (first, _) = tiff.page(tiff.first_offset(), &[DESCRIPTION])?;
        let description = first.text(DESCRIPTION);
        raster.calibration = calibration(&page, description, raster.channels)?;
        // In a microscope's file, a palette of 16 bits only says how to show the values.
        let is_measured = description.starts_with("ImageJ=") || axes::is_ome(description);
        if page.number(PHOTOMETRIC) == Some(PALETTE) && is_whole_image && !is_measured {
            return Err("its ColorMap is for more than 8 bits, which is not read; save it as grey or RGB".into());
        }
    }
    let orientation = page.number(ORIENTATION).and_then(|code| Orientation::from_exif(code.try_into().ok()?));
    Ok(raster.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

/// Reads one image with all its channels.
pub(crate) fn read(path: &Path, plane: &Plane, purpose: Purpose) -> Decoded<Raster> {
    let [width, height, channels] = shape(path, plane)?;
    check_shape(width, height, channels)?;
    let (tiff, pages) = (Tiff::open(path)?, plane.as_ref().map_err(String::as_str)?);
    let read = |&location: &Location| read_page(&tiff, location, purpose, pages.len() == 1);
    Raster::joined(pages.iter().map(read).collect::<Decoded<_>>()?)
}
