//! Weak labels made from full masks.

use crate::Result;
use crate::data::{BACKGROUND, Example, FOREGROUND, Mask, Rect, VOID};

/// The radius of the disk by which Tarlow & Zemel erode a mask, and how far they dilate the result.
const EROSION: f32 = 5.5;
const DILATION: f32 = 10.0;

/// Keeps the labels of pixels that are further than `reach` from the other label. Void is taken for background.
fn cores(mask: &Mask, label: u8, reach: f32) -> impl Iterator<Item = bool> {
    mask.replacing(VOID, BACKGROUND).distances(FOREGROUND - label).into_iter().map(move |distance| distance > reach)
}

fn trimap(
    example: &Example,
    foreground: impl Iterator<Item = bool>,
    background: impl Iterator<Item = bool>,
) -> Result<Example> {
    let labels = foreground.zip(background).map(|known| match known {
        (true, _) => FOREGROUND,
        (_, true) => BACKGROUND,
        _ => VOID,
    });
    let trimap = Mask::from_labels(example.mask().width(), labels.collect());
    Example::with_trimap(example.name(), example.image().clone(), trimap)
}

/// A trimap in which every pixel within `reach` of the other label is unknown.
pub fn outlined(example: &Example, reach: f32) -> Result<Example> {
    trimap(example, cores(example.mask(), FOREGROUND, reach), cores(example.mask(), BACKGROUND, reach))
}

/// A trimap as Tarlow & Zemel (2012) made them. It calls thin parts background.
pub fn eroded(example: &Example) -> Result<Example> {
    let core =
        Mask::from_labels(example.mask().width(), cores(example.mask(), FOREGROUND, EROSION).map(u8::from).collect());
    trimap(example, core.labels().iter().map(|&label| label == FOREGROUND), cores(&core, BACKGROUND, DILATION))
}

/// A box around each connected part of the foreground.
pub fn boxed(example: &Example) -> Result<Example> {
    let (frame, mut labels, mut boxes) = (example.mask().frame(), example.mask().labels().to_vec(), Vec::new());
    for start in 0..labels.len() {
        let (mut stack, mut part) = (vec![start], None::<Rect>);
        while let Some(pixel) = stack.pop() {
            if std::mem::replace(&mut labels[pixel], BACKGROUND) == FOREGROUND {
                let own = Rect { x: pixel % frame.width, y: pixel / frame.width, width: 1, height: 1 };
                part = Some(part.map_or(own, |part| part.joined(own)));
                stack.extend(own.grown(1, frame).pixels(frame.width));
            }
        }
        boxes.extend(part);
    }
    Example::with_boxes(example.name(), example.image().clone(), boxes)
}
