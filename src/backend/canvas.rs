//! What backends are handed: an image's features, windows on them, and true labels.

use super::Arrays;
use super::plan::Plan;
use crate::Result;
use crate::data::{LabelCounts, Rect, View};

/// The size of a canvas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Shape {
    /// The number of pixels.
    pub fn pixels(&self) -> usize {
        self.width * self.height
    }
}

impl From<Rect> for Shape {
    fn from(Rect { width, height, .. }: Rect) -> Self {
        Self { width, height }
    }
}

/// The feature maps of a tile of an image, which are those that it has in the whole.
///
/// They take about 300 bytes a pixel. So unless `Backend::keep` has been called, each operation that reads them
/// computes them, a few tiles at a time, and drops them again.
pub struct Features<B: Arrays> {
    pub(super) plan: Plan,
    pub(super) source: Source<B>,
}

pub(super) enum Source<B: Arrays> {
    View(View),
    Kept(B::Maps),
}

impl<B: Arrays> Features<B> {
    /// What a plan makes of a view.
    pub(crate) fn new(plan: Plan, view: View) -> Self {
        Self { plan, source: Source::View(view) }
    }

    /// What they are to be computed from, unless they are kept.
    pub(super) fn view(&self) -> Option<&View> {
        if let Source::View(view) = &self.source { Some(view) } else { None }
    }
}

/// A rectangle of an image, and its place in a canvas.
#[doc(hidden)]
pub struct Window<'a, B: Arrays> {
    /// The features of a tile that covers it.
    pub features: &'a Features<B>,
    pub rect: Rect,
    /// All of the image that the canvas holds in one piece, at its left edge. No edge leaves it.
    pub piece: Rect,
    /// The canvas row of the piece's first row.
    pub top: usize,
}

impl<'a, B: Arrays> Window<'a, B> {
    /// A window that is a whole piece.
    pub fn new(features: &'a Features<B>, rect: Rect, top: usize) -> Self {
        Self { features, rect, piece: rect, top }
    }

    /// Its pixels in the canvas.
    pub fn place(&self) -> Rect {
        let inside = self.rect.relative_to(self.piece);
        Rect { y: self.top + inside.y, ..inside }
    }

    /// Its pixels, with those at which its edges to the right and downward end.
    pub(super) fn with_neighbours(&self) -> Rect {
        self.rect.map(|span| span.start..span.end + 1).within(self.piece)
    }
}

impl<B: Arrays> Clone for Window<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Arrays> Copy for Window<'_, B> {}

/// Windows of images, one piece below another, with no edges between the pieces. No two windows overlap there.
pub struct Canvas<'a, B: Arrays> {
    /// The windows. They need not cover it.
    pub windows: Vec<Window<'a, B>>,
    /// Its size.
    pub shape: Shape,
}

impl<'a, B: Arrays> Canvas<'a, B> {
    /// Stacks a rectangle of each tile, at the width of the widest.
    pub fn stack(pieces: impl IntoIterator<Item = (&'a Features<B>, Rect)>) -> Self {
        let mut canvas = Self { windows: Vec::new(), shape: Shape { width: 0, height: 0 } };
        for (features, rect) in pieces {
            canvas.windows.push(Window::new(features, rect, canvas.shape.height));
            canvas.shape =
                Shape { width: canvas.shape.width.max(rect.width), height: canvas.shape.height + rect.height };
        }
        canvas
    }
}

/// A pixel of a canvas and the row of a table that its features go to.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
#[doc(hidden)]
pub struct Pick {
    /// The pixel's index, row by row.
    pub pixel: u32,
    pub row: u32,
}

/// Those of some picks, in the order of their pixels, that lie in the rows of a rectangle.
pub(super) fn picks_beside(picks: &[Pick], place: Rect, stride: usize) -> &[Pick] {
    let first = |row: usize| picks.partition_point(|pick| (pick.pixel as usize) < row * stride);
    &picks[first(place.y)..first(place.rows().end)]
}

/// True labels on a backend, with their counts.
pub struct Truth<B: Arrays> {
    pub(super) labels: B::Labels,
    counts: LabelCounts,
}

impl<B: Arrays> Truth<B> {
    /// Uploads labels of 0, 1 and void.
    pub fn new(backend: &B, labels: &[u8]) -> Result<Self> {
        Ok(Self { labels: backend.upload_labels(labels)?, counts: LabelCounts::of(labels) })
    }

    /// The labels, on the host.
    pub fn download(&self, backend: &B) -> Result<Vec<u8>> {
        backend.download_labels(&self.labels)
    }

    /// How many pixels are foreground and background.
    pub fn counts(&self) -> LabelCounts {
        self.counts
    }
}
