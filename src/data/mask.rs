//! Labellings with void pixels.

use image::GrayImage;
use ndarray::Array2;

use super::{Rect, check_size};
use crate::{Result, ensure};

/// The label of a background pixel.
pub const BACKGROUND: u8 = 0;
/// The label of a foreground pixel.
pub const FOREGROUND: u8 = 1;
/// The label of a pixel that is left out of training and of every metric.
pub const VOID: u8 = 255;

/// A mask as runs of one label.
pub(crate) type Runs = Vec<(u8, u32)>;

/// A label for each pixel: [`BACKGROUND`] or [`FOREGROUND`], or else that of one of its [`Classes`](super::Classes); or
/// [`VOID`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask(Array2<u8>);

impl Mask {
    /// Wraps an array of height × width labels of one foreground: 0, 1 and 255.
    pub fn new(labels: Array2<u8>) -> Result<Self> {
        let mask = Self::of_classes(labels)?;
        check_labels(mask.labels()).map(|()| mask)
    }

    /// The same for several classes, whose labels count from 0.
    pub fn of_classes(labels: Array2<u8>) -> Result<Self> {
        check_size(labels.ncols(), labels.nrows())?;
        Ok(Self(labels.as_standard_layout().into_owned()))
    }

    /// Wraps labels, row by row, that are known to be valid.
    pub(crate) fn from_labels(width: usize, labels: Vec<u8>) -> Self {
        Self(Array2::from_shape_vec((labels.len() / width, width), labels).expect("whole rows"))
    }

    pub(crate) fn from_runs(width: usize, runs: &Runs) -> Self {
        let labels = runs.iter().flat_map(|&(label, count)| std::iter::repeat_n(label, count as usize));
        Self::from_labels(width, labels.collect())
    }

    pub(crate) fn runs(&self) -> Runs {
        self.labels().chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect()
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.0.ncols()
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.0.nrows()
    }

    /// The whole mask as a rectangle.
    pub fn frame(&self) -> Rect {
        Rect::whole(self.width(), self.height())
    }

    /// The labels, row by row.
    pub fn labels(&self) -> &[u8] {
        self.0.as_slice().expect("the constructors make the layout standard")
    }

    /// How many pixels have this label.
    pub fn count(&self, label: u8) -> usize {
        self.labels().iter().filter(|&&found| found == label).count()
    }

    /// 255 on foreground and 0 elsewhere.
    pub fn to_grey(&self) -> GrayImage {
        let grey = self.labels().iter().map(|&label| if label == FOREGROUND { 255 } else { 0 });
        GrayImage::from_raw(self.width() as u32, self.height() as u32, grey.collect()).expect("one value a pixel")
    }

    /// A copy with one label in place of another.
    pub(crate) fn replacing(&self, old: u8, new: u8) -> Self {
        Self(self.0.mapv(|label| if label == old { new } else { label }))
    }

    /// The same with some rectangles void.
    pub(crate) fn voided(mut self, rects: &[Rect]) -> Self {
        for rect in rects {
            self.0.slice_mut(ndarray::s![rect.rows(), rect.columns()]).fill(VOID);
        }
        self
    }

    /// The same with a label at the gaps of an image of its size, if that has any.
    pub(crate) fn with_gaps_as(mut self, label: u8, gaps: Option<&Self>) -> Self {
        if let Some(gaps) = gaps {
            self.0.zip_mut_with(&gaps.0, |own, &gap| *own = if gap == VOID { label } else { *own });
        }
        self
    }

    /// A copy of a rectangle.
    pub(crate) fn cropped(&self, rect: Rect) -> Self {
        Self::from_labels(rect.width, self.window(rect).collect::<Vec<_>>().concat())
    }

    /// The rows of a rectangle.
    pub(crate) fn window(&self, rect: Rect) -> impl Iterator<Item = &[u8]> {
        rect.of(self.labels(), self.width())
    }
}

/// Labels with one class as the foreground, and all others as the background.
pub(crate) fn against_the_rest(labels: &[u8], class: u8) -> Vec<u8> {
    labels.iter().map(|&label| if label == VOID { VOID } else { u8::from(label == class) }).collect()
}

/// Refuses anything but the three labels.
pub fn check_labels(labels: &[u8]) -> Result<()> {
    // Void wraps around to 0, so the three labels come before all others.
    let last = labels.iter().fold(0, |last, label| label.wrapping_add(1).max(last));
    ensure!(last <= FOREGROUND + 1, "found the label {}; labels are 0, 1 and 255 (void)", last - 1);
    Ok(())
}
