//! Pictures for people to look at.

use std::path::Path;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage, imageops};

use super::legend::{shown_colour, with_legend};
pub(crate) use super::results::{is_result, recorded_classes, recorded_gaps};
pub use super::results::{save_mask, save_result, save_sealed};
use super::write_atomically;
use crate::Result;
use crate::data::{BACKGROUND, ClassCounts, Classes, FOREGROUND, Image, Mask, Rect, VOID};

const TINT: [u8; 3] = [255, 32, 160];
/// The colour of foreground that was found. It and the next two differ to colour-blind eyes too.
pub const FOUND: [u8; 3] = [255, 255, 255];
/// The colour of false positives.
pub const SPURIOUS: [u8; 3] = [255, 120, 0];
/// The colour of false negatives.
pub const MISSED: [u8; 3] = [0, 140, 255];
const UNKNOWN: [u8; 3] = [255, 220, 0];
const SHEET_COLUMNS: usize = 6;
const GUTTER: u32 = 4;

/// Writes a PNG atomically.
pub fn save_png(picture: &DynamicImage, path: &Path) -> Result<()> {
    write_atomically(path, |file| picture.write_to(file, ImageFormat::Png))
}

/// The first three channels in 8 bits. Values beyond 0–1, or in a sliver of it, are stretched to be seen.
pub fn render(image: &Image) -> RgbImage {
    let rows = || image.frame().rows().map(|y| image.window(Rect { y, height: 1, ..image.frame() }));
    let (low, span) = match image.range() {
        Some([low, high]) if high > low && (low < 0.0 || high > 1.0 || high - low < 0.1) => (low, high - low),
        _ => (0.0, 1.0),
    };
    let mut picture = RgbImage::new(image.width() as u32, image.height() as u32);
    for (shown, row) in picture.rows_mut().zip(rows()) {
        for (shown, pixel) in shown.zip(row.chunks(image.channels())) {
            shown.0 = [0, 1, 2].map(|channel| ((pixel[channel.min(pixel.len() - 1)] - low) / span * 255.0 + 0.5) as u8);
        }
    }
    picture
}

/// Mixes a colour into some pixels, as so many parts of four.
fn tinted(mut picture: RgbImage, tints: impl Iterator<Item = Option<([u8; 3], u16)>>) -> RgbImage {
    for (pixel, (tint, parts)) in picture.pixels_mut().zip(tints).filter_map(|(pixel, tint)| Some((pixel, tint?))) {
        pixel.0 = [0, 1, 2].map(|at| ((u16::from(pixel[at]) * (4 - parts) + u16::from(tint[at]) * parts) / 4) as u8);
    }
    picture
}

/// The image with the mask's foreground tinted.
pub fn overlay(image: &Image, mask: &Mask) -> RgbImage {
    tinted(render(image), mask.labels().iter().map(|&label| (label == FOREGROUND).then_some((TINT, 2))))
}

/// The same with what is void or unknown in yellow.
pub fn labelled(image: &Image, mask: &Mask) -> RgbImage {
    tinted(overlay(image, mask), mask.labels().iter().map(|&label| (label == VOID).then_some((UNKNOWN, 2))))
}

/// The colour of each label, unless it is the background or void.
fn tints_of(classes: &Classes) -> [Option<[u8; 3]>; 256] {
    std::array::from_fn(|label| classes.scored().contains(&(label as u8)).then(|| shown_colour(classes, label as u8)))
}

/// The image with each of some named classes in its own tint.
pub(crate) fn tinted_by_class(image: &Image, mask: &Mask, classes: &Classes) -> RgbImage {
    let tints = tints_of(classes);
    tinted(render(image), mask.labels().iter().map(|&label| Some((tints[usize::from(label)]?, 2))))
}

/// [`overlay`] for any classes. Those that have names get their own colours, and a legend below the image.
pub fn class_overlay(image: &Image, mask: &Mask, classes: &Classes) -> RgbImage {
    /// With more classes than this, the legend has only those that the mask does.
    const MAX_ALWAYS_NAMED: usize = 24;
    if !classes.is_named() {
        return overlay(image, mask);
    }
    let counts = ClassCounts::of([mask.labels()]);
    let named = classes.scored().filter(|&label| classes.labels() <= MAX_ALWAYS_NAMED || counts.get(label) > 0);
    with_legend(tinted_by_class(image, mask, classes), classes, named)
}

/// An image in dim grey, or else black.
fn dimmed(image: Option<&Image>, truth: &Mask) -> RgbImage {
    let blank = || RgbImage::new(truth.width() as u32, truth.height() as u32);
    let mut ground = image.filter(|image| image.frame() == truth.frame()).map_or_else(blank, render);
    ground.pixels_mut().for_each(|pixel| pixel.0 = [pixel[0] / 6 + pixel[1] / 3 + pixel[2] / 6; 3]);
    ground
}

/// [`errors`] for any classes. With several, a wrong pixel has the colour of the class that it was taken for, and is
/// white if that is the background.
pub fn class_errors(image: Option<&Image>, predicted: &Mask, truth: &Mask, classes: &Classes) -> RgbImage {
    if classes.planes() == 1 {
        return errors(image, predicted, truth);
    }
    let tints = tints_of(classes);
    let tint = |(&said, &real): (&u8, &u8)| {
        (said != real && real != VOID).then(|| (tints[usize::from(said)].unwrap_or(FOUND), 4))
    };
    tinted(dimmed(image, truth), predicted.labels().iter().zip(truth.labels()).map(tint))
}

/// A prediction against the truth, over its image in dim grey if there is one of the same size.
pub fn errors(image: Option<&Image>, predicted: &Mask, truth: &Mask) -> RgbImage {
    let tint = |(&said, &real): (&u8, &u8)| match (said == FOREGROUND, real) {
        (true, FOREGROUND) => Some((FOUND, 3)),
        (true, BACKGROUND) => Some((SPURIOUS, 4)),
        (false, FOREGROUND) => Some((MISSED, 4)),
        _ => None,
    };
    tinted(dimmed(image, truth), predicted.labels().iter().zip(truth.labels()).map(tint))
}

/// A picture whose longer side has this many pixels. One that is enlarged keeps its pixels square.
pub fn thumbnail(picture: &RgbImage, side: usize) -> RgbImage {
    let longer = picture.width().max(picture.height()) as usize;
    let [width, height] = [picture.width(), picture.height()].map(|own| (own as usize * side).div_ceil(longer) as u32);
    if longer > side {
        imageops::thumbnail(picture, width, height)
    } else {
        imageops::resize(picture, width, height, imageops::FilterType::Nearest)
    }
}

/// Thumbnails of one size in rows, unless there are none.
pub(crate) fn contact_sheet(panels: &[RgbImage], side: usize) -> Option<RgbImage> {
    let padded = |panel: &RgbImage| {
        let mut cell = RgbImage::from_pixel(side as u32, panel.height(), Rgb([255; 3]));
        imageops::replace(&mut cell, panel, 0, 0);
        cell
    };
    let rows = panels.chunks(SHEET_COLUMNS).map(|row| side_by_side(&row.iter().map(padded).collect::<Vec<_>>()));
    (!panels.is_empty()).then(|| one_below_another(&rows.collect::<Vec<_>>()))
}

/// Panels from left to right, with white between them.
pub fn side_by_side(panels: &[RgbImage]) -> RgbImage {
    lined_up(panels, 0)
}

/// Panels from top to bottom, with white between them.
pub fn one_below_another(panels: &[RgbImage]) -> RgbImage {
    lined_up(panels, 1)
}

fn lined_up(panels: &[RgbImage], axis: usize) -> RgbImage {
    let (mut size, mut corners) = ([0; 2], Vec::new());
    for panel in panels {
        let (own, mut corner) = ([panel.width(), panel.height()], [0; 2]);
        corner[axis] = if corners.is_empty() { 0 } else { size[axis] + GUTTER };
        size = [0, 1].map(|axis| (corner[axis] + own[axis]).max(size[axis]));
        corners.push(corner);
    }
    let mut sheet = RgbImage::from_pixel(size[0], size[1], Rgb([255; 3]));
    panels.iter().zip(corners).for_each(|(panel, [x, y])| imageops::replace(&mut sheet, panel, x.into(), y.into()));
    sheet
}

impl Mask {
    /// Writes a PNG with 255 on foreground and 0 elsewhere.
    pub fn save(&self, path: &Path) -> Result<()> {
        save_png(&self.to_grey().into(), path)
    }
}
