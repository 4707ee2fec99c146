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
    /// The level of its hints, if it has any: planes that a backbone's scores have been turned into.
    fn hint_level(&self) -> Option<u32> {
        None
    }
    /// The hints of a rectangle of cells of that level, cell by cell.
    fn hints(&self, _rect: Rect) -> Vec<f32> {
        Vec::new()
    }
}

/// An image, halved again and again down to one cell.
#[derive(Clone)]
pub struct Pyramid {
    levels: Vec<Image>,
    hints: Option<(u32, Image)>,
}

impl Pyramid {
    /// Computes every level.
    pub fn new(image: &Image) -> Self {
        let next = |finer: &Image| (finer.frame().area() > 1).then(|| finer.halved());
        Self { levels: std::iter::successors(Some(image.clone()), next).collect(), hints: None }
    }

    pub(crate) fn with_hints(self, level: u32, hints: Image) -> Self {
        Self { hints: Some((level, hints)), ..self }
    }

    /// The number of values in its hints.
    pub(crate) fn hint_values(&self) -> usize {
        self.hints.as_ref().map_or(0, |(_, hints)| hints.frame().area() * hints.channels())
    }
}

impl Source for Pyramid {
    fn frame(&self) -> Rect {
        self.levels[0].frame()
    }

    fn channels(&self) -> usize {
        self.levels[0].channels()
    }

    fn cells(&self, level: u32, rect: Rect) -> Vec<f32> {
        self.levels[(level as usize).min(self.levels.len() - 1)].window(rect)
    }

    fn hint_level(&self) -> Option<u32> {
        self.hints.as_ref().map(|(level, _)| *level)
    }

    fn hints(&self, rect: Rect) -> Vec<f32> {
        self.hints.as_ref().map_or_else(Vec::new, |(_, hints)| hints.window(rect))
    }
}
