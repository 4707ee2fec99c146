//! The patch features of an image of any size: one view of the whole, and for a large image overlapping tiles too.

use image::{Rgb32FImage, imageops};

use super::{Encoder, Exposure, PATCH};
use crate::data::{Image, Rect};
use crate::parallel::stream;
use crate::{Backend, Result, profile};

/// About the patches in a view of the whole. The time of a pass grows faster than their number.
const OVERVIEW: f64 = 2000.0;
/// The least and the most pixels that a patch's side stands for. A small image is enlarged, for finer outlines.
const PITCH: [f64; 2] = [2.0, 28.0];
/// The side of a tile in patches, and how many it shares with the next.
const TILE: usize = 32;
const OVERLAP: usize = 6;

/// The patches of an image, if each stands for `pitch` pixels a side.
fn grid(frame: Rect, pitch: f64) -> Rect {
    frame.map(|span| 0..((span.len() as f64 / pitch).round() as usize).max(1))
}

/// The patches of a view of the whole image.
fn overview(frame: Rect) -> Rect {
    let longer = frame.width.max(frame.height) as f64;
    grid(frame, (frame.area() as f64 / OVERVIEW).sqrt().max(longer / OVERVIEW).max(PITCH[0]))
}

/// The first patches of tiles that cover a side, evenly spaced.
fn starts(len: usize) -> impl Iterator<Item = usize> + Clone {
    let (room, steps) = (len.saturating_sub(TILE), len.saturating_sub(TILE).div_ceil(TILE - OVERLAP));
    (0..=steps).map(move |step| step * room / steps.max(1))
}

/// Whether the patches of the tiles are so many more than those of the whole view that they are worth encoding too.
fn has_tiles(frame: Rect) -> bool {
    2 * grid(frame, PITCH[1]).area() > 3 * overview(frame).area()
}

/// About how many patches a backbone encodes for an image of some pixels.
pub fn patch_count(pixels: usize) -> usize {
    let frame = Rect::whole(pixels.isqrt().max(1), pixels.isqrt().max(1));
    let tiles = if has_tiles(frame) { starts(grid(frame, PITCH[1]).width).count().pow(2) } else { 0 };
    overview(frame).area() + tiles * TILE * TILE
}

/// One forward pass, on an image that is resized to some patches.
fn encode<B: Backend>(
    backend: &B,
    encoder: &Encoder<B>,
    image: &Image,
    exposure: Exposure,
    patches: Rect,
) -> Result<Image> {
    let _stage = profile::stage("resizing for the backbone");
    let size = Rect::whole(PATCH * patches.width, PATCH * patches.height);
    // A triangle filter shrinks well, but would enlarge with a blur that photographs do not have.
    let shown = exposure.apply(&image.resized(image.frame().within(size)));
    let shown = Rgb32FImage::from_raw(shown.width() as u32, shown.height() as u32, shown.into_values());
    let [width, height] = [size.width, size.height].map(|side| side as u32);
    let pixels = imageops::resize(&shown.expect("three channels"), width, height, imageops::FilterType::CatmullRom);
    let features = encoder.patches(backend, &pixels, size.width, size.height)?;
    Ok(Image::from_values(patches.width, encoder.backbone().width(), features))
}

/// An image with a pixel for each patch. `reduce` is linear, and makes fewer channels of each pass before they are
/// joined, so that a large image never has all of them. `progress` hears the share that is done.
pub(crate) fn patches_of<B: Backend>(
    (backend, encoder): (&B, &Encoder<B>),
    image: &Image,
    exposure: Exposure,
    reduce: &(dyn Fn(Image) -> Image + Sync),
    progress: &dyn Fn(f64),
) -> Result<Image> {
    let (frame, fine) = (image.frame(), grid(image.frame(), PITCH[1]));
    let whole = reduce(encode(backend, encoder, image, exposure, overview(frame))?);
    if !has_tiles(frame) {
        return Ok(whole);
    }

    let tile = |x: usize, y: usize| Rect { x, y, width: TILE, height: TILE }.within(fine);
    let tiles: Vec<Rect> = starts(fine.height).flat_map(|y| starts(fine.width).map(move |x| tile(x, y))).collect();
    let of_tile = |&tile: &Rect| {
        let pixels = tile.scaled(fine, frame);
        let part = Image::from_values(pixels.width, image.channels(), image.window(pixels));
        encode(backend, encoder, &part, exposure, tile).map(reduce)
    };
    // A patch counts for less towards the edge of its tile, where it lacks its surroundings.
    let trust = |tile: Rect, pixel: usize| {
        let (x, y) = (pixel % fine.width - tile.x, pixel / fine.width - tile.y);
        let inside = |at: usize, len: usize| (at + 1).min(len - at).min(OVERLAP + 1) as f32;
        inside(x, tile.width) * inside(y, tile.height)
    };
    let mut totals = vec![0.0; fine.area()];
    tiles.iter().for_each(|&tile| tile.pixels(fine.width).for_each(|pixel| totals[pixel] += trust(tile, pixel)));
    // The whole knows what things are, and the tiles where they end. Each has half a say.
    let (channels, mut sums, mut done) = (whole.channels(), whole.resized(fine).into_values(), 1);
    sums.iter_mut().for_each(|sum| *sum /= 2.0);
    stream(&tiles, of_tile, |&tile, features| {
        for (pixel, patch) in tile.pixels(fine.width).zip(features.into_values().chunks(channels)) {
            let share = trust(tile, pixel) / totals[pixel] / 2.0;
            sums[pixel * channels..].iter_mut().zip(patch).for_each(|(sum, value)| *sum += share * value);
        }
        done += 1;
        progress(f64::from(done) / (tiles.len() + 1) as f64);
        Ok(())
    })?;
    Ok(Image::from_values(fine.width, channels, sums))
}
