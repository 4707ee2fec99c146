//! An image at every scale, from which any tile can be read with its surroundings.

use super::{Image, Rect};

/// Something to read features from. A cell of level `l` is `2^l` pixels wide.
pub trait Source: Sync {
    /// The whole, in pixels.
    fn frame(&self) -> Rect;
    /// The number of values in a cell.
    fn channels(&self) -> usize;
    /// The values of a rectangle of cells, cell by cell.
    fn cells(&self, level: u32, rect: Rect) -> Vec<f32>;
}

/// An image, halved again and again down to one cell.
#[derive(Clone)]
pub struct Pyramid(Vec<Image>);

impl Pyramid {
    /// Computes every level.
    pub fn new(image: &Image) -> Self {
        let next = |finer: &Image| (finer.frame().area() > 1).then(|| finer.halved());
        Self(std::iter::successors(Some(image.clone()), next).collect())
    }
}

impl Source for Pyramid {
    fn frame(&self) -> Rect {
        self.0[0].frame()
    }

    fn channels(&self) -> usize {
        self.0[0].channels()
    }

    fn cells(&self, level: u32, rect: Rect) -> Vec<f32> {
        self.0[(level as usize).min(self.0.len() - 1)].window(rect)
    }
}
