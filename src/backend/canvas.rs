//! What backends are handed: an image's features, windows on them, and true labels.

use super::Backend;
use crate::Result;
use crate::data::{Image, Pyramid, Rect, Source};
use crate::error::ensure;
use crate::factor::pascal::Sides;
use crate::model::Bank;
use crate::model::plan::Plan;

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

/// The feature maps of a tile of an image.
pub struct Features<B: Backend> {
    pub(super) plan: Plan,
    pub(super) arena: B::Floats,
}

impl<B: Backend> Features<B> {
    /// Runs the bank on a whole image.
    pub fn new(backend: &B, bank: &Bank, image: &Image) -> Result<Self> {
        Self::of_tile(backend, bank, &Pyramid::new(image), image.frame())
    }

    /// Runs the bank on a tile, which gets the features that it has in the whole.
    pub fn of_tile(backend: &B, bank: &Bank, source: &dyn Source, tile: Rect) -> Result<Self> {
        let level = source.hint_level();
        ensure!(level.is_some() || bank.probe().is_none(), "these features need a pyramid from `Predictor::pyramid`");
        Self::planned(backend, bank, source, bank.plan_with(source.frame(), tile, level.unwrap_or(0)))
    }

    /// Enough of a tile for [`Backend::contrast`].
    pub(crate) fn pixels_only(backend: &B, bank: &Bank, source: &dyn Source, tile: Rect) -> Result<Self> {
        Self::planned(backend, bank, source, bank.pixels(source.frame(), tile))
    }

    fn planned(backend: &B, bank: &Bank, source: &dyn Source, plan: Plan) -> Result<Self> {
        let mut planes = vec![0.0; plan.inputs.iter().map(|input| input.range().len()).sum()];
        let (inputs, hints) = plan.inputs.split_at(plan.inputs.len() - usize::from(plan.has_hints));
        for hints in hints {
            let cells = source.hints(hints.rect());
            for (index, plane) in planes[hints.range()].chunks_mut(hints.pixels()).enumerate() {
                plane.iter_mut().zip(cells.chunks_exact(hints.planes)).for_each(|(slot, cell)| *slot = cell[index]);
            }
        }
        for input in inputs {
            let cells = source.cells(input.level, input.rect());
            bank.input().write_planes(&cells, source.channels(), &mut planes[input.range()])?;
        }
        Ok(Self { arena: backend.filter(&plan, &planes)?, plan })
    }
}

/// A rectangle of an image, placed at the left edge of a canvas.
pub struct Window<'a, B: Backend> {
    /// The features of a tile that covers it.
    pub features: &'a Features<B>,
    /// The part of the image.
    pub rect: Rect,
    /// The canvas row of its first row.
    pub top: usize,
}

impl<B: Backend> Clone for Window<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend> Copy for Window<'_, B> {}

/// True labels on a backend, with their counts.
pub struct Truth<B: Backend> {
    pub(super) labels: B::Labels,
    sides: Sides,
}

impl<B: Backend> Truth<B> {
    /// Uploads labels of 0, 1 and void.
    pub fn new(backend: &B, labels: &[u8]) -> Result<Self> {
        Ok(Self { labels: backend.upload_labels(labels)?, sides: Sides::of(labels) })
    }

    /// The labels, on the host.
    pub fn download(&self, backend: &B) -> Result<Vec<u8>> {
        backend.download_labels(&self.labels)
    }

    /// How many pixels are foreground and background.
    pub fn sides(&self) -> Sides {
        self.sides
    }
}
