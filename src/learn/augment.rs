//! Random variations of training examples.

use std::borrow::Cow;

use ndarray::Array3;
use rand::RngExt;
use rayon::prelude::*;

use super::Random;
use crate::data::{Image, Mask, VOID};

/// How far jitter goes each way: as logarithms of a factor,
const ZOOM: f64 = 0.25;
const STRETCH: f64 = 0.1;
const GAIN: f64 = 0.45;
const TINT: f64 = 0.12;
const SATURATION: f64 = 0.7;
/// as shares of a side,
const FRAME: f64 = 0.1;
const SHIFT: f64 = 0.05;
/// and in radians.
const TILT: f64 = 0.15;

/// The changes under which the labels are taken to stay true. Held-out data decides which are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Augmentation {
    /// Zoom, shift, tilt, brightness and colour.
    pub jitter: bool,
    /// Left for right.
    pub mirror: bool,
    /// Quarter turns.
    pub turn: bool,
}

/// An image and the labels that may be trained on.
#[derive(Clone)]
pub struct View<'a> {
    pub image: Cow<'a, Image>,
    pub mask: Cow<'a, Mask>,
}

impl Augmentation {
    pub fn apply<'a>(self, view: &'a View<'_>, rng: &mut Random) -> View<'a> {
        if self == Self::default() {
            return View { image: Cow::Borrowed(&view.image), mask: Cow::Borrowed(&view.mask) };
        }
        let warp = Warp::draw(self, &view.image, rng);
        let (image, mask) = warp.resample(&view.image, &view.mask);
        View { image: Cow::Owned(image), mask: Cow::Owned(mask) }
    }
}

/// An affine map from the pixels of a view to those of its source, and a change of colour.
struct Warp {
    width: usize,
    height: usize,
    origin: [f64; 2],
    across: [f64; 2],
    down: [f64; 2],
    gains: Vec<f32>,
    saturation: f32,
}

impl Warp {
    fn draw(augmentation: Augmentation, image: &Image, rng: &mut Random) -> Self {
        let size = [image.width() as f64, image.height() as f64];
        let transposed = augmentation.turn && rng.random();
        let flips =
            [augmentation.mirror, augmentation.turn].map(|allowed| if allowed && rng.random() { -1.0 } else { 1.0 });
        // Resampling blurs, so half of the views keep their pixels as sharp as those that will be predicted on.
        let warps = augmentation.jitter && rng.random_bool(0.5);
        let mut within = |reach: f64| if warps { reach * rng.random_range(-1.0..1.0) } else { 0.0 };

        let zoom = within(ZOOM);
        let mut frame = size.map(|side| side * (1.0 + within(FRAME)));
        let pitch = [(); 2].map(|()| (zoom + within(STRETCH)).exp());
        let centre = size.map(|side| (side - 1.0) / 2.0 + side * within(SHIFT));
        let (sin, cos) = within(TILT).sin_cos();
        let mut axes =
            [[cos, sin].map(|part| part * pitch[0] * flips[0]), [-sin, cos].map(|part| part * pitch[1] * flips[1])];
        frame = [0, 1].map(|axis| (frame[axis] / pitch[axis]).round().max(1.0));
        if transposed {
            axes.reverse();
            frame.reverse();
        }
        let mut within = |reach: f64| if augmentation.jitter { reach * rng.random_range(-1.0..1.0) } else { 0.0 };
        let brightness = within(GAIN);
        Self {
            width: frame[0] as usize,
            height: frame[1] as usize,
            origin: [0, 1].map(|axis| {
                centre[axis] - axes[0][axis] * (frame[0] - 1.0) / 2.0 - axes[1][axis] * (frame[1] - 1.0) / 2.0
            }),
            across: axes[0],
            down: axes[1],
            gains: (0..image.channels()).map(|_| (brightness + within(TINT)).exp() as f32).collect(),
            saturation: within(SATURATION).exp() as f32,
        }
    }

    /// Bilinear for the image, which is reflected at its border. Labels are the nearest, and void beyond the border.
    fn resample(&self, image: &Image, mask: &Mask) -> (Image, Mask) {
        let (width, height, channels) = (image.width(), image.height(), image.channels());
        let (source, labels) = (image.values(), mask.labels());
        let mut values = vec![0.0; self.width * self.height * channels];
        let mut warped = vec![VOID; self.width * self.height];
        let rows = values.par_chunks_mut(self.width * channels).zip(warped.par_chunks_mut(self.width));
        rows.enumerate().with_min_len(16).for_each(|(row, (pixels, warped))| {
            for (column, (pixel, label)) in pixels.chunks_exact_mut(channels).zip(warped).enumerate() {
                let [x, y] = [0, 1]
                    .map(|axis| self.origin[axis] + self.across[axis] * column as f64 + self.down[axis] * row as f64);
                if (0.0..width as f64).contains(&(x + 0.5)) && (0.0..height as f64).contains(&(y + 0.5)) {
                    *label = labels[(y + 0.5) as usize * width + (x + 0.5) as usize];
                }
                let ((left, right, dx), (top, bottom, dy)) = (reflect(x, width), reflect(y, height));
                for (channel, (value, gain)) in pixel.iter_mut().zip(&self.gains).enumerate() {
                    let at = |x: usize, y: usize| source[(y * width + x) * channels + channel];
                    let along = |y: usize| at(left, y) * (1.0 - dx) + at(right, y) * dx;
                    *value = (along(top) * (1.0 - dy) + along(bottom) * dy) * gain;
                }
                if let [red, green, blue] = pixel {
                    let grey = (*red + *green + *blue) / 3.0;
                    [red, green, blue].into_iter().for_each(|value| *value = grey + (*value - grey) * self.saturation);
                }
            }
        });
        let pixels = Array3::from_shape_vec((self.height, self.width, channels), values).expect("whole rows");
        (Image::from_pixels(pixels), Mask::from_labels(self.width, warped))
    }
}

/// The two samples around a coordinate that is reflected into `0..len`, and the weight of the second.
#[inline(always)]
fn reflect(at: f64, len: usize) -> (usize, usize, f32) {
    let last = (len - 1) as f64;
    let at = (last - (last - at.abs()).abs()).max(0.0);
    let first = at as i32;
    (first as usize, (first as usize + 1).min(len - 1), (at - f64::from(first)) as f32)
}
