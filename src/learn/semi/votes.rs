//! The graph of a round, and how well an image's neighbours foretell its labels.

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::LabelStatistics;
use super::neighbours::{describe, graph, nearest};
use crate::Result;
use crate::backend::Link;
use crate::learn::select::{correlation, indicator, labels_on_grid};
use crate::learn::set::Store;

pub struct Votes {
    /// The true labels on the common grid, of the images that are trained on and then of the held-out ones.
    known: Vec<Vec<u8>>,
    /// Between the unlabelled images and those that are trained on, each of weight 1 or 2.
    pub links: Vec<Link>,
    /// The neighbours of each of those labelled images. The unlabelled ones are counted first.
    neighbours: Vec<Vec<usize>>,
}

impl Votes {
    pub fn new(
        store: &Store<'_>,
        labelled: &LabelStatistics,
        grid: CommonGrid,
        unlabelled: &[GridSample],
    ) -> Result<Self> {
        let examples = [&labelled.trained[..], &labelled.held].concat();
        let found = store.map(&examples, |loaded| Ok((labels_on_grid(&loaded.mask, grid.0), describe(loaded))))?;
        let (known, descriptors): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let descriptors: Vec<_> =
            unlabelled.iter().map(|sample| &sample.descriptor).chain(&descriptors).map(Vec::as_slice).collect();
        // Held-out images have neighbours, but are nobody's neighbour.
        let voters = unlabelled.len() + labelled.trained.len();
        let mut neighbours = nearest(&descriptors, voters);
        let links = graph(&neighbours[..voters], unlabelled.len());
        Ok(Self { known, links, neighbours: neighbours.split_off(unlabelled.len()) })
    }

    /// Where the labelled images have a class, by [`indicator`].
    pub fn known(&self, class: u8) -> Vec<Vec<f32>> {
        self.known.iter().map(|labels| indicator(labels, class)).collect()
    }

    /// The correlation of where a labelled image has a class with the mean of where its neighbours do.
    pub fn correlation(&self, class: u8, unlabelled: &[GridSample]) -> f32 {
        let labels: Vec<_> = unlabelled.iter().map(|sample| &sample.labels).chain(&self.known).collect();
        let sum =
            |images: &[usize], cell: usize| images.iter().filter(|&&image| labels[image][cell] == class).count() as f32;
        let known = self.known(class);
        let near = known.iter().zip(&self.neighbours);
        correlation(
            near.flat_map(|(truth, own)| truth.iter().enumerate().map(|(cell, &label)| (sum(own, cell), label))),
        )
    }
}
