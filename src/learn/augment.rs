//! Random variations of pieces of training examples.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Random;
use super::latent::Latent;
use super::store::Loaded;
use super::warp::Warp;
use crate::data::{Image, Mask, Rect, Source, VOID};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Augmentation {
    /// Zoom, shift, tilt, brightness and colour.
    pub jitter: bool,
    /// Left for right.
    pub mirror: bool,
    /// Quarter turns.
    pub turn: bool,
}

/// A piece of a varied image. Only the cells that are asked for are computed.
pub struct View {
    original: Arc<Loaded>,
    change: Option<(Warp, Tint)>,
    /// Where the piece is.
    pub rect: Rect,
    /// The labels of the piece that may be trained on.
    pub mask: Mask,
    /// What they leave open, as counted from the corner of the piece.
    pub latent: Latent,
}

/// A change of colour.
struct Tint {
    gains: Vec<f32>,
    saturation: f32,
}

impl Augmentation {
    /// Varies a piece of an example, with the labels in some rectangles made void.
    pub fn apply(self, original: Arc<Loaded>, piece: Rect, hidden: &[Rect], rng: &mut Random) -> View {
        let (truth, warp) = (&original.mask, self.warp(original.mask.frame(), rng));
        let rect = if piece == truth.frame() { warp.frame() } else { warp.follow(piece) };
        let reach = warp.reach(0, rect);
        let mut labels = truth.window(reach).collect::<Vec<_>>().concat();
        for rect in hidden.iter().map(|rect| rect.within(reach)).filter(|rect| rect.area() > 0) {
            rect.relative_to(reach).of_mut(&mut labels, reach.width).for_each(|row| row.fill(VOID));
        }
        let mask = Mask::from_labels(rect.width, warp.labels(rect, reach, &labels));
        let latent = match &original.latent {
            Latent::None => Latent::None,
            Latent::Band(trimap) => {
                Latent::Band(Mask::from_labels(rect.width, warp.labels(rect, trimap.frame(), trimap.labels())))
            }
            Latent::Boxes(boxes) => {
                let parts = boxes.iter().map(|&source| warp.cover(source).within(rect)).filter(|part| part.area() > 0);
                Latent::Boxes(parts.map(|part| part.relative_to(rect)).collect())
            }
        };
        let change = (self != Self::default()).then(|| (warp, self.tint(original.pyramid.channels(), rng)));
        View { original, change, rect, mask, latent }
    }

    fn warp(self, source: Rect, rng: &mut Random) -> Warp {
        let size = [source.width as f64, source.height as f64];
        let transposed = self.turn && rng.random();
        let flips = [self.mirror, self.turn].map(|allowed| if allowed && rng.random() { -1.0 } else { 1.0 });
        // Resampling blurs, so half of the views keep their pixels as sharp as those that will be predicted on.
        let warps = self.jitter && rng.random();
        let mut within = |reach: f64| if warps { reach * rng.random_range(-1.0..1.0) } else { 0.0 };

        let zoom = within(ZOOM);
        let pitch = [(); 2].map(|()| (zoom + within(STRETCH)).exp());
        let mut frame = [0, 1].map(|axis| ((size[axis] * (1.0 + within(FRAME)) / pitch[axis]).round() as usize).max(1));
        let centre = size.map(|side| side * (0.5 + within(SHIFT)));
        let (sin, cos) = within(TILT).sin_cos();
        let mut axes =
            [[cos, sin].map(|part| part * pitch[0] * flips[0]), [-sin, cos].map(|part| part * pitch[1] * flips[1])];
        if transposed {
            axes.reverse();
            frame.reverse();
        }
        Warp::new(source, Rect::whole(frame[0], frame[1]), centre, axes)
    }

    fn tint(self, channels: usize, rng: &mut Random) -> Tint {
        let mut factor =
            |reach: f64| if self.jitter { (reach * rng.random_range(-1.0..1.0)).exp() as f32 } else { 1.0 };
        let brightness = factor(GAIN);
        Tint { gains: (0..channels).map(|_| brightness * factor(TINT)).collect(), saturation: factor(SATURATION) }
    }
}

impl Tint {
    fn apply(&self, values: &mut [f32]) {
        if let Ok(gains) = <[f32; 3]>::try_from(&self.gains[..]) {
            for pixel in values.as_chunks_mut::<3>().0 {
                let tinted = [0, 1, 2].map(|channel| pixel[channel] * gains[channel]);
                let grey = (tinted[0] + tinted[1] + tinted[2]) / 3.0;
                *pixel = tinted.map(|value| grey + (value - grey) * self.saturation);
            }
        } else {
            values.iter_mut().zip(self.gains.iter().cycle()).for_each(|(value, gain)| *value *= gain);
        }
    }
}

impl Source for View {
    fn frame(&self) -> Rect {
        self.change.as_ref().map_or(self.original.pyramid.frame(), |(warp, _)| warp.frame())
    }

    fn channels(&self) -> usize {
        self.original.pyramid.channels()
    }

    fn cells(&self, level: u32, rect: Rect) -> Vec<f32> {
        let original = &self.original.pyramid;
        let Some((warp, tint)) = &self.change else { return original.cells(level, rect) };
        let mut values = if level == 0 {
            warp.cells(|reach| original.cells(0, reach), 0, rect)
        } else {
            // Warped one level finer and then halved, so that interpolation adds little to the level's own blur.
            let wider = rect.grown(1, self.frame().at_level(level));
            let finer = wider.map(|span| 2 * span.start..2 * span.end).within(self.frame().at_level(level - 1));
            let warped = warp.cells(|reach| original.cells(level - 1, reach), level - 1, finer);
            let warped = Image::from_values(finer.width, self.channels(), warped);
            warped.halved().window(rect.relative_to(wider))
        };
        let black = self.original.black;
        values.iter_mut().filter(|_| black != 0.0).for_each(|value| *value -= black);
        tint.apply(&mut values);
        values.iter_mut().filter(|_| black != 0.0).for_each(|value| *value += black);
        values
    }

    fn hint_level(&self) -> Option<u32> {
        self.original.pyramid.hint_level()
    }

    fn hints(&self, rect: Rect) -> Vec<f32> {
        let original = |rect: Rect| self.original.pyramid.hints(rect);
        match (&self.change, self.hint_level()) {
            (Some((warp, _)), Some(level)) => warp.cells(original, level, rect),
            _ => original(rect),
        }
    }
}
