//! An image at every scale, from which any tile can be read with its surroundings.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::{Image, Mask, Rect};
use crate::profile;

/// Images that go to a device together.
pub(crate) struct Levels {
    pub images: Vec<Image>,
    /// A backend's copy of them, which so lasts as long as they do.
    pub device_copy: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Levels {
    fn new(images: Vec<Image>) -> Arc<Self> {
        Arc::new(Self { images, device_copy: Mutex::default() })
    }
}

/// An image, halved again and again down to one cell. A cell of level `l` is `2^l` pixels wide. Clones share the levels.
#[derive(Clone)]
pub struct Pyramid {
    pub(crate) levels: Arc<Levels>,
    /// Planes that a backbone's scores have been turned into, and their level.
    pub(crate) extra: Option<(u32, Arc<Levels>)>,
}

impl Pyramid {
    /// Computes every level.
    pub fn new(image: &Image) -> Self {
        let _stage = profile::stage("pyramids");
        let next = |finer: &Image| (finer.frame().area() > 1).then(|| finer.halved());
        Self { levels: Levels::new(std::iter::successors(Some(image.clone()), next).collect()), extra: None }
    }

    pub(crate) fn with_extra_planes(self, level: u32, extra: Image) -> Self {
        Self { extra: Some((level, Levels::new(vec![extra]))), ..self }
    }

    /// The whole, in pixels.
    pub fn frame(&self) -> Rect {
        self.levels.images[0].frame()
    }

    /// The number of values in a cell.
    pub fn channels(&self) -> usize {
        self.levels.images[0].channels()
    }

    /// The gaps of its image.
    pub(crate) fn gaps(&self) -> Option<&Mask> {
        self.levels.images[0].gaps()
    }

    /// The values of a rectangle of cells, cell by cell.
    pub fn cells(&self, level: u32, rect: Rect) -> Vec<f32> {
        self.levels.images[self.index_of(level)].window(rect)
    }

    /// The last image stands for all coarser levels.
    pub(crate) fn index_of(&self, level: u32) -> usize {
        (level as usize).min(self.levels.images.len() - 1)
    }

    /// Its extra planes and their level, if it has any.
    pub(crate) fn extra(&self) -> Option<(u32, &Image)> {
        self.extra.as_ref().map(|(level, extra)| (*level, &extra.images[0]))
    }

    /// The number of values in its extra planes.
    pub(crate) fn extra_values(&self) -> usize {
        self.extra().map_or(0, |(_, extra)| extra.frame().area() * extra.channels())
    }
}
