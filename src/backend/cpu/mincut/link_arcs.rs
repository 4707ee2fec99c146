//! The arcs that a cut has beyond those of its grid.

use crate::backend::{Links, MAX_LINKS};

/// Arcs of each pixel, numbered from 0. `()` has none, and costs the plain grid nothing.
pub trait Arcs: Send {
    const MAX: usize;
    fn count(&self, pixel: usize) -> usize;
    /// The pixel that an arc leads to, and the number there of the arc back.
    fn follow(&self, pixel: usize, arc: usize) -> (usize, usize);
    fn residual(&self, pixel: usize, arc: usize) -> i32;
    fn add(&mut self, pixel: usize, arc: usize, amount: i32);
}

impl Arcs for () {
    const MAX: usize = 0;

    fn count(&self, _: usize) -> usize {
        0
    }

    fn follow(&self, pixel: usize, arc: usize) -> (usize, usize) {
        (pixel, arc)
    }

    fn residual(&self, _: usize, _: usize) -> i32 {
        0
    }

    fn add(&mut self, _: usize, _: usize, _: i32) {}
}

struct ImageArcs {
    /// For each arc: how far away its other end is, and the number there of the arc back.
    targets: Vec<(isize, usize)>,
    /// Pixel by pixel.
    residuals: Vec<i32>,
}

pub struct LinkArcs {
    cells: u32,
    images: Vec<ImageArcs>,
}

impl LinkArcs {
    /// `scale` is the integer capacity for one unit of weight.
    pub fn new(links: &Links, scale: f64) -> Self {
        let of_image = |(image, ends): (usize, &Vec<usize>)| {
            let target = |&end: &usize| {
                let other = links.all[end / 2].images[1 - end % 2];
                let back = links.ends[other].iter().position(|&found| found == end ^ 1).expect("a link has two ends");
                ((other as isize - image as isize) * links.cells as isize, back)
            };
            let capacities: Vec<i32> =
                ends.iter().map(|end| (f64::from(links.all[end / 2].weight) * scale + 0.5) as i32).collect();
            ImageArcs { targets: ends.iter().map(target).collect(), residuals: capacities.repeat(links.cells) }
        };
        Self { cells: links.cells as u32, images: links.ends.iter().enumerate().map(of_image).collect() }
    }

    /// A pixel's image, and the place there of an arc's residual.
    #[inline(always)]
    fn place(&self, pixel: usize, arc: usize) -> (usize, usize) {
        let (image, cell) = ((pixel as u32 / self.cells) as usize, (pixel as u32 % self.cells) as usize);
        (image, cell * self.images[image].targets.len() + arc)
    }
}

impl Arcs for LinkArcs {
    const MAX: usize = MAX_LINKS;

    #[inline(always)]
    fn count(&self, pixel: usize) -> usize {
        self.images[self.place(pixel, 0).0].targets.len()
    }

    #[inline(always)]
    fn follow(&self, pixel: usize, arc: usize) -> (usize, usize) {
        let (offset, back) = self.images[self.place(pixel, arc).0].targets[arc];
        (pixel.wrapping_add_signed(offset), back)
    }

    #[inline(always)]
    fn residual(&self, pixel: usize, arc: usize) -> i32 {
        let (image, index) = self.place(pixel, arc);
        self.images[image].residuals[index]
    }

    #[inline(always)]
    fn add(&mut self, pixel: usize, arc: usize, amount: i32) {
        let (image, index) = self.place(pixel, arc);
        self.images[image].residuals[index] += amount;
    }
}
