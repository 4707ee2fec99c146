//! Pictures for people to look at.

use std::path::Path;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage, imageops};

use super::{FOREGROUND, Image, Mask, write_atomically};
use crate::Result;

const TINT: [u8; 3] = [255, 32, 160];
const GUTTER: u32 = 4;

/// Writes a PNG atomically.
pub fn save_png(picture: &DynamicImage, path: &Path) -> Result<()> {
    write_atomically(path, |file| picture.write_to(file, ImageFormat::Png))
}

/// The first three channels in 8 bits. Values beyond 0–1, or in a dark sliver of it, are stretched to be seen.
pub fn render(image: &Image) -> RgbImage {
    let (low, high) = image.values().iter().fold((0f32, 0f32), |(low, high), &value| (low.min(value), high.max(value)));
    let span = if low == 0.0 && (high == 0.0 || (0.1..=1.0).contains(&high)) { 1.0 } else { high - low };
    let pixels = image.pixels();
    RgbImage::from_fn(image.width() as u32, image.height() as u32, |x, y| {
        Rgb(std::array::from_fn(|channel| {
            let value = pixels[[y as usize, x as usize, channel.min(image.channels() - 1)]];
            ((value - low) / span * 255.0).round() as u8
        }))
    })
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
    let width = panels.iter().map(|panel| panel.width() + GUTTER).sum::<u32>().saturating_sub(GUTTER);
    let height = panels.iter().map(RgbImage::height).max().unwrap_or(0);
    let mut sheet = RgbImage::from_pixel(width, height, Rgb([255; 3]));
    let mut left = 0;
    for panel in panels {
        imageops::replace(&mut sheet, panel, left, 0);
        left += i64::from(panel.width() + GUTTER);
    }
    sheet
}
