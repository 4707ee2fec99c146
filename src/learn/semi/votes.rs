//! The graph of a round, and how well an image's neighbours foretell its labels.

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::LabelStatistics;
use super::neighbours::{describe, graph, nearest};
use crate::Result;
use crate::backend::Link;
use crate::learn::select::{correlation, labels_on_grid};
use crate::learn::set::Store;

pub struct Votes {
    /// The true labels on the common grid, of the images that are trained on and then of the held-out ones.
    pub known: Vec<Vec<f32>>,
    /// Between the unlabelled images and those that are trained on, each of weight 1 or 2.
    pub links: Vec<Link>,
    /// The correlation of a labelled image's labels with the mean of its neighbours'.
    pub correlation: f32,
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
        let labels: Vec<_> = unlabelled.iter().map(|sample| &sample.labels).chain(&known).collect();
        let descriptors: Vec<_> =
            unlabelled.iter().map(|sample| &sample.descriptor).chain(&descriptors).map(Vec::as_slice).collect();
        // Held-out images have neighbours, but are nobody's neighbour.
        let voters = unlabelled.len() + labelled.trained.len();
        let (neighbours, cells) = (nearest(&descriptors, voters), 0..grid.0.pixels());
        let sum = |images: &[usize], cell: usize| -> f32 {
            images.iter().map(|&image| labels[image][cell]).filter(|label| !label.is_nan()).sum()
        };
        let near = known.iter().zip(&neighbours[unlabelled.len()..]);
        let near = near.flat_map(|(truth, own)| cells.clone().map(|cell| (sum(own, cell), truth[cell])));
        let links = graph(&neighbours[..voters], unlabelled.len());
        Ok(Self { correlation: correlation(near), known, links })
    }
}
