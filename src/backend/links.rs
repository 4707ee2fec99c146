//! Edges between the images of a canvas.

/// The most links that one image may have.
pub const MAX_LINKS: usize = 20;

/// Joins each pixel of one image to the pixel at the same place in another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Link {
    pub images: [usize; 2],
    /// What it costs to label the two differently.
    pub weight: f32,
}

/// The links of a canvas of equal images, one below another.
#[derive(Clone, Debug)]
pub struct Links {
    /// The pixels of one image.
    pub(super) cells: usize,
    pub(super) all: Vec<Link>,
    /// For each image, its links' indices, doubled, plus which end it is.
    pub(super) ends: Vec<Vec<usize>>,
}

impl Links {
    /// Indexes links between different images, of which none has more than [`MAX_LINKS`].
    pub(crate) fn new(images: usize, cells: usize, all: Vec<Link>) -> Self {
        let mut ends = vec![Vec::new(); images];
        for (end, image) in all.iter().flat_map(|link| link.images).enumerate() {
            ends[image].push(end);
        }
        Self { cells, all, ends }
    }

    /// The weight of the heaviest link or edge.
    pub(super) fn heaviest(&self, weights: &[f32]) -> f32 {
        self.all.iter().map(|link| link.weight).chain(weights.iter().copied()).fold(0.0, f32::max)
    }
}
