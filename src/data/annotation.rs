//! The kinds of labels that an example may have.

use super::{BACKGROUND, FOREGROUND, Mask, Rect};
use crate::{Result, ensure};

/// What the void pixels of an example's mask stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Annotation {
    /// Nothing: the mask is the whole truth.
    Mask,
    /// The unknown band of a trimap, or all that was not scribbled on.
    Trimap,
    /// The insides of these boxes, each of which bounds an object.
    Boxes(Vec<Rect>),
    /// The whole of an image that has no labels.
    Unlabeled,
    /// The insides of these boxes, each of which bounds an object of the class with some label.
    ClassBoxes(Vec<(Rect, u8)>),
}

impl Annotation {
    /// Its boxes with their labels, if it is of boxes.
    pub(crate) fn boxes(&self) -> Option<Vec<(Rect, u8)>> {
        match self {
            Self::Boxes(boxes) => Some(boxes.iter().map(|&rect| (rect, FOREGROUND)).collect()),
            Self::ClassBoxes(boxes) => Some(boxes.clone()),
            _ => None,
        }
    }
}

/// The boxes of one class.
pub(crate) fn boxes_of(boxes: &[(Rect, u8)], class: u8) -> Vec<Rect> {
    boxes.iter().filter(|(_, label)| *label == class).map(|&(rect, _)| rect).collect()
}

/// Refuses a box that has no area or leaves its image.
pub(crate) fn check_boxes(boxes: &[Rect], frame: Rect) -> Result<()> {
    for (number, rect) in (1..).zip(boxes) {
        ensure!(rect.width > 0 && rect.height > 0, "box {number} has no area");
        let is_inside =
            rect.x.saturating_add(rect.width) <= frame.width && rect.y.saturating_add(rect.height) <= frame.height;
        ensure!(is_inside, "box {number} reaches outside the image, which is {}×{}", frame.width, frame.height);
    }
    Ok(())
}

impl Mask {
    /// One label inside some boxes, and background elsewhere.
    pub(crate) fn of_boxes(frame: Rect, boxes: &[Rect], label: u8) -> Self {
        Self::of_labelled_boxes(frame, boxes.iter().map(|&rect| (rect, label)).collect())
    }

    /// The same with a label for each box. A smaller box covers a larger one.
    pub(crate) fn of_labelled_boxes(frame: Rect, mut boxes: Vec<(Rect, u8)>) -> Self {
        let mut labels = vec![BACKGROUND; frame.area()];
        boxes.sort_by_key(|(rect, _)| std::cmp::Reverse(rect.area()));
        for (rect, label) in boxes {
            rect.of_mut(&mut labels, frame.width).for_each(|row| row.fill(label));
        }
        Self::from_labels(frame.width, labels)
    }
}
