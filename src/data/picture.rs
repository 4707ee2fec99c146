//! Pictures for people to look at.

use std::path::Path;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage, imageops};

use super::{FOREGROUND, Image, Mask, Rect, write_atomically};
use crate::Result;

const TINT: [u8; 3] = [255, 32, 160];
const GUTTER: u32 = 4;

/// Writes a PNG atomically.
pub fn save_png(picture: &DynamicImage, path: &Path) -> Result<()> {
    write_atomically(path, |file| picture.write_to(file, ImageFormat::Png))
}

/// The first three channels in 8 bits. Values beyond 0–1, or in a dark sliver of it, are stretched to be seen.
pub fn render(image: &Image) -> RgbImage {
    let rows = || image.frame().rows().map(|y| image.window(Rect { y, height: 1, ..image.frame() }));
    let (low, high) = rows().flatten().fold((0f32, 0f32), |(low, high), value| (low.min(value), high.max(value)));
    let span = if low == 0.0 && (high == 0.0 || (0.1..=1.0).contains(&high)) { 1.0 } else { high - low };
    let mut picture = RgbImage::new(image.width() as u32, image.height() as u32);
    for (shown, row) in picture.rows_mut().zip(rows()) {
        for (shown, pixel) in shown.zip(row.chunks(image.channels())) {
            shown.0 = [0, 1, 2].map(|channel| ((pixel[channel.min(pixel.len() - 1)] - low) / span * 255.0 + 0.5) as u8);
        }
    }
    picture
}

/// The image with the mask's foreground tinted.
pub fn overlay(image: &Image, mask: &Mask) -> RgbImage {
    let mut picture = render(image);
    for (pixel, _) in picture.pixels_mut().zip(mask.labels()).filter(|(_, label)| **label == FOREGROUND) {
        pixel.0 = std::array::from_fn(|channel| pixel[channel].midpoint(TINT[channel]));
    }
    picture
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
