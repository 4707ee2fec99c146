//! Random variations of pieces of training examples.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Random;
use super::set::Loaded;
use super::weak::WeakLabel;
use crate::data::{Mask, Rect, Tint, VOID, View, Warp};

/// How far jitter changes the size each way, as the logarithm of a factor.
const ZOOM: f64 = 0.25;
/// The same for brightness and saturation.
const GAIN: f64 = 0.45;
/// The same for the proportions of the frame and of the colours. It is also the largest tilt, in radians.
const DISTORTION: f64 = 0.12;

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

/// A piece of a varied example.
pub struct Augmented {
    /// The whole varied image.
    pub view: View,
    /// Where the piece is.
    pub rect: Rect,
    /// The labels of the piece that may be trained on.
    pub mask: Mask,
    /// What they leave open, as counted from the corner of the piece.
    pub latent: WeakLabel,
}

impl Augmentation {
    /// Varies a piece of an example, with the labels in some rectangles made void.
    pub fn apply(self, original: &Loaded, piece: Rect, hidden: &[Rect], rng: &mut Random) -> Augmented {
        let (truth, warp) = (&original.mask, self.warp(original.mask.frame(), rng));
        let rect = if piece == truth.frame() { warp.frame() } else { warp.follow(piece) };
        let reach = warp.reach(0, rect);
        let mut labels = truth.window(reach).collect::<Vec<_>>().concat();
        for rect in hidden.iter().map(|rect| rect.within(reach)).filter(|rect| rect.area() > 0) {
            rect.relative_to(reach).of_mut(&mut labels, reach.width).for_each(|row| row.fill(VOID));
        }
        let mask = Mask::from_labels(rect.width, warp.labels(rect, reach, &labels));
        let latent = match &original.latent {
            WeakLabel::None => WeakLabel::None,
            WeakLabel::Band(trimap) => {
                WeakLabel::Band(Mask::from_labels(rect.width, warp.labels(rect, trimap.frame(), trimap.labels())))
            }
            WeakLabel::Boxes(boxes) => {
                let parts = boxes.iter().map(|&(source, label)| (warp.cover(source).within(rect), label));
                let parts = parts.filter(|(part, _)| part.area() > 0);
                WeakLabel::Boxes(parts.map(|(part, label)| (part.relative_to(rect), label)).collect())
            }
        };
        let pyramid = original.pyramid.clone();
        let view = if self == Self::default() {
            pyramid.into()
        } else {
            View::varied(pyramid, warp, self.tint(original, rng))
        };
        Augmented { view, rect, mask, latent }
    }

    fn warp(self, source: Rect, rng: &mut Random) -> Warp {
        let size = [source.width as f64, source.height as f64];
        let transposed = self.turn && rng.random();
        let flips = [self.mirror, self.turn].map(|allowed| if allowed && rng.random() { -1.0 } else { 1.0 });
        // Resampling blurs, so half of the views keep their pixels as sharp as those that will be predicted on.
        let warps = self.jitter && rng.random();
        let mut within = |reach: f64| if warps { reach * rng.random_range(-1.0..1.0) } else { 0.0 };

        let zoom = within(ZOOM);
        let pitch = [(); 2].map(|()| (zoom + within(DISTORTION)).exp());
        let mut frame =
            [0, 1].map(|axis| ((size[axis] * (1.0 + within(DISTORTION)) / pitch[axis]).round() as usize).max(1));
        let centre = size.map(|side| side * (0.5 + within(DISTORTION) / 2.0));
        let (sin, cos) = within(DISTORTION).sin_cos();
        let mut axes =
            [[cos, sin].map(|part| part * pitch[0] * flips[0]), [-sin, cos].map(|part| part * pitch[1] * flips[1])];
        if transposed {
            axes.reverse();
            frame.reverse();
        }
        Warp::new(source, Rect::whole(frame[0], frame[1]), centre, axes)
    }

    fn tint(self, original: &Loaded, rng: &mut Random) -> Tint {
        let mut factor = |reach: f64| {
            if self.jitter { (original.tint_share * reach * rng.random_range(-1.0..1.0)).exp() as f32 } else { 1.0 }
        };
        let brightness = factor(GAIN);
        let gains = (0..original.pyramid.channels()).map(|_| brightness * factor(DISTORTION)).collect();
        Tint { gains, saturation: factor(GAIN), black: original.black }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::data::{Example, Image};
    use crate::learn::set::Store;

    #[test]
    fn a_varied_image_stays_under_its_mask() {
        let labels: Vec<u8> = (0..60 * 40).map(|at| u8::from((at % 60 / 7 + at / 60 / 11) % 3 == 0)).collect();
        let image = Image::from_values(60, 1, labels.iter().map(|&label| label.into()).collect());
        let examples = [Example::new("blocks", image, Mask::from_labels(60, labels)).unwrap()];
        let original = Store::new(&examples, &Default::default(), &|_| Ok(())).unwrap().get(0).unwrap();
        let (all, rng) = (Augmentation { jitter: true, mirror: true, turn: true }, &mut Random::seed_from_u64(0));
        for piece in [original.mask.frame(), Rect { x: 20, y: 5, width: 30, height: 25 }].repeat(20) {
            let Augmented { view, rect, mask, .. } = all.apply(&original, piece, &[], rng);
            view.read(&[(0, rect)], |_, values| {
                let middle = values.iter().copied().fold(0.0, f32::max) / 2.0;
                let is_wrong = |&(&value, &label): &(&f32, &u8)| label != VOID && u8::from(value > middle) != label;
                assert!(values.iter().zip(mask.labels()).filter(is_wrong).count() < rect.area() / 50);
            });
        }
    }
}
