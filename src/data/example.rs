//! Images with their labels.

use super::annotation::check_boxes;
use super::{Annotation, BACKGROUND, Classes, Image, Mask, Rect, VOID};
use crate::{Error, Result, ensure};

/// An image with its true labels.
#[derive(Clone, Debug)]
pub struct Example {
    name: String,
    image: Image,
    mask: Mask,
    annotation: Annotation,
    classes: Classes,
}

impl Example {
    /// Joins an image and a mask of the same size. Messages call it `name`.
    pub fn new(name: impl Into<String>, image: Image, mask: Mask) -> Result<Self> {
        let name = name.into();
        ensure!(
            (image.width(), image.height()) == (mask.width(), mask.height()),
            "{name}: the image is {}×{} but its mask is {}×{}",
            image.width(),
            image.height(),
            mask.width(),
            mask.height()
        );
        Ok(Self::from_parts(name, image, mask, Annotation::Mask))
    }

    /// Joins an image and a trimap or scribbles of the same size, in which unknown pixels are void.
    pub fn with_trimap(name: impl Into<String>, image: Image, trimap: Mask) -> Result<Self> {
        Ok(Self { annotation: Annotation::Trimap, ..Self::new(name, image, trimap)? })
    }

    /// Joins an image and a box around each of its objects.
    pub fn with_boxes(name: impl Into<String>, image: Image, boxes: Vec<Rect>) -> Result<Self> {
        let name = name.into();
        check_boxes(&boxes, image.frame()).map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?;
        let mask = Mask::of_boxes(image.frame(), &boxes, VOID);
        Ok(Self::from_parts(name, image, mask, Annotation::Boxes(boxes)))
    }

    /// The same where each box has the label of its class. [`Example::with_classes`] says what those are.
    pub fn with_class_boxes(name: impl Into<String>, image: Image, boxes: Vec<(Rect, u8)>) -> Result<Self> {
        let plain = Self::with_boxes(name, image, boxes.iter().map(|&(rect, _)| rect).collect())?;
        Ok(Self { annotation: Annotation::ClassBoxes(boxes), ..plain })
    }

    /// The example with the classes that its labels stand for. All labelled examples of a set must have the same.
    pub fn with_classes(self, classes: Classes) -> Self {
        Self { classes, ..self }
    }

    /// An image that holds no foreground.
    pub fn negative(name: impl Into<String>, image: Image) -> Self {
        let mask = Mask::from_labels(image.width(), vec![BACKGROUND; image.width() * image.height()]);
        Self::from_parts(name.into(), image, mask, Annotation::Mask)
    }

    /// An image without labels.
    pub fn unlabeled(name: impl Into<String>, image: Image) -> Self {
        let mask = Mask::of_boxes(image.frame(), &[image.frame()], VOID);
        Self { name: name.into(), image, mask, annotation: Annotation::Unlabeled, classes: Classes::default() }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The image.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The labels that are known. They are void at the image's gaps.
    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// The kind of its labels.
    pub fn annotation(&self) -> &Annotation {
        &self.annotation
    }

    /// What its labels stand for.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// Whether an IoU against its labels is the true one. It is not against boxes or trimaps, nor against a mask that
    /// leaves over three quarters of the image void, as strokes do.
    pub(crate) fn has_full_mask(&self) -> bool {
        let known = self.mask.labels().len() - self.mask.count(VOID);
        self.annotation == Annotation::Mask && 4 * known >= self.image.pixels_with_data()
    }

    /// Joins parts that are known to fit.
    pub(crate) fn from_parts(name: String, image: Image, mask: Mask, annotation: Annotation) -> Self {
        Self { name, mask: mask.with_gaps_as(VOID, image.gaps()), image, annotation, classes: Classes::default() }
    }

    pub(crate) fn into_parts(self) -> (String, Image, Mask, Annotation) {
        (self.name, self.image, self.mask, self.annotation)
    }
}

/// A training set. Training asks for each example several times, and holds only a few at once.
pub trait Examples: Sync {
    /// The number of examples.
    fn count(&self) -> usize;
    /// One example, the same each time.
    fn load(&self, index: usize) -> Result<Example>;
}

impl<T: AsRef<[Example]> + Sync + ?Sized> Examples for T {
    fn count(&self) -> usize {
        self.as_ref().len()
    }

    fn load(&self, index: usize) -> Result<Example> {
        Ok(self.as_ref()[index].clone())
    }
}
