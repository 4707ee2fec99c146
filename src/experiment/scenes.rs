//! Rare textured objects in clutter.
//!
//! The objects carry a weave of two crossing waves. The clutter has the same shapes and colours, with single waves, a
//! coarser weave or no texture. Noise and uneven light leave the fainter objects in real doubt.

use std::f32::consts::{PI, TAU};

use ndarray::{Array2, Array3};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::data::{Example, Image, Mask};

const NOISE: f32 = 0.07;

struct Blob {
    centre: [f32; 2],
    radius: f32,
    /// The phases of the outline's two- and three-lobed waves.
    lobes: [f32; 2],
    colour: [f32; 3],
    /// The texture's direction, its radians a pixel, and the strength of its wave along and across that direction.
    angle: f32,
    frequency: f32,
    waves: [f32; 2],
    is_object: bool,
}

impl Blob {
    fn draw(side: f32, is_object: bool, rng: &mut Xoshiro256PlusPlus) -> Self {
        let strength = rng.random_range(0.04..0.1);
        let (period, waves) = match if is_object { 0 } else { rng.random_range(1..4) } {
            0 => (rng.random_range(4.5..6.0), [strength; 2]),
            1 => (rng.random_range(4.5..6.0), [1.4 * strength, 0.0]),
            2 => (rng.random_range(11.0..16.0), [strength; 2]),
            _ => (1.0, [0.0; 2]),
        };
        let grey: f32 = rng.random_range(0.35..0.65);
        Self {
            centre: [(); 2].map(|()| side * rng.random_range(0.05..0.95)),
            radius: rng.random_range(8.0..if is_object { 14.0 } else { 16.0 }),
            lobes: [(); 2].map(|()| rng.random_range(0.0..TAU)),
            colour: [(); 3].map(|()| grey + rng.random_range(-0.12..0.12)),
            angle: rng.random_range(0.0..PI),
            frequency: TAU / period,
            waves,
            is_object,
        }
    }

    /// What the texture adds at a point, if the blob covers it.
    fn texture(&self, x: f32, y: f32) -> Option<f32> {
        let (dx, dy) = (x - self.centre[0], y - self.centre[1]);
        if dx.abs().max(dy.abs()) > 1.4 * self.radius {
            return None;
        }
        let turn = dy.atan2(dx);
        let outline =
            self.radius * (1.0 + 0.25 * (2.0 * turn + self.lobes[0]).sin() + 0.15 * (3.0 * turn + self.lobes[1]).sin());
        let (sin, cos) = self.angle.sin_cos();
        let wave = |axis: usize, distance: f32| self.waves[axis] * (self.frequency * distance).sin();
        (dx.hypot(dy) < outline).then(|| wave(0, dx * cos + dy * sin) + wave(1, dy * cos - dx * sin))
    }
}

/// A colour image of `side` × `side` pixels with one or two objects, and its mask.
///
/// # Panics
/// If `side` is 0.
pub fn scene(side: usize, seed: u64) -> Example {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (objects, clutter) = (rng.random_range(1..3), side * side / 650);
    let blobs: Vec<Blob> =
        (0..objects + clutter).map(|index| Blob::draw(side as f32, index < objects, &mut rng)).collect();
    let light = [(); 2].map(|()| rng.random_range(-0.2..0.2) / side as f32);
    let (mut pixels, mut labels) = (Array3::zeros((side, side, 3)), Array2::zeros((side, side)));
    for ((row, column), label) in labels.indexed_iter_mut() {
        let (x, y) = (column as f32, row as f32);
        let top = blobs.iter().find_map(|blob| blob.texture(x, y).map(|texture| (blob, texture)));
        *label = u8::from(top.is_some_and(|(blob, _)| blob.is_object));
        let (colour, texture) = top.map_or(([0.5; 3], 0.0), |(blob, texture)| (blob.colour, texture));
        let shade = texture + light[0] * x + light[1] * y + rng.random_range(-NOISE..NOISE);
        for (channel, colour) in colour.into_iter().enumerate() {
            // Whole 8-bit levels, so that a scene survives being saved as a PNG.
            pixels[[row, column, channel]] =
                ((colour + shade + rng.random_range(-NOISE..NOISE) / 2.0).clamp(0.0, 1.0) * 255.0).round() / 255.0;
        }
    }
    let made = Image::new(pixels).and_then(|image| Example::new(format!("scene{seed:02}"), image, Mask::new(labels)?));
    made.expect("a scene has pixels, finite values and a mask of its size")
}
