//! The graph of a round, and how well its votes foretell labels that are known.

use super::common_grid::{CommonGrid, GridSample};
use super::label_statistics::{LabelStatistics, correlation};
use super::neighbours::{NEIGHBOURS, describe, graph, nearest};
use crate::Result;
use crate::backend::Link;
use crate::learn::set::Store;

pub struct Votes {
    /// The labels on the common grid: the model's for the unlabelled images, then the true ones of those trained on.
    pub labels: Vec<Vec<f32>>,
    /// Between those images, each of weight 1 or 2.
    pub links: Vec<Link>,
    /// The neighbours of each held-out image. It hears the graph, but has no voice in it.
    pub heard: Vec<Vec<usize>>,
    /// The correlation of a labelled image's labels with the mean of its neighbours', and with that of all others.
    pub of_neighbours: f32,
    pub of_all: f32,
}

impl Votes {
    pub fn new(
        store: &Store<'_>,
        evidence: &LabelStatistics,
        coarse: CommonGrid,
        unlabelled: &[GridSample],
    ) -> Result<Self> {
        let known = store.map(&[&evidence.trained[..], &evidence.held].concat(), |loaded| {
            Ok((coarse.labels(&loaded.mask), describe(loaded)))
        })?;
        let voters = unlabelled.iter().map(|sketch| (&sketch.labels, &sketch.descriptor));
        let (labels, descriptors): (Vec<_>, Vec<_>) = voters
            .chain(known[..evidence.trained.len()].iter().map(|(labels, own)| (labels, own)))
            .map(|(labels, own)| (labels.clone(), &own[..]))
            .unzip();
        let mut choices = nearest(&descriptors, &descriptors, true);
        let links = graph(&choices, unlabelled.len());
        let heard = nearest(
            &known[evidence.trained.len()..].iter().map(|(_, own)| &own[..]).collect::<Vec<_>>(),
            &descriptors,
            false,
        );

        let vote = |voters: &[usize], cell: usize| {
            voters.iter().map(|&voter| labels[voter][cell]).filter(|label| !label.is_nan()).sum::<f32>()
                / voters.len().max(NEIGHBOURS) as f32
        };
        let (cells, neighbours) = (0..coarse.0.pixels(), choices.drain(unlabelled.len()..).chain(heard.clone()));
        let near = known
            .iter()
            .zip(neighbours)
            .flat_map(|((truth, _), voters)| cells.clone().map(move |cell| (vote(&voters, cell), truth[cell])));
        // The model may have learned the places of the labelled images' objects. So here only labels vote.
        let sums: Vec<f32> = cells
            .clone()
            .map(|cell| known.iter().map(|(truth, _)| truth[cell]).filter(|label| !label.is_nan()).sum())
            .collect();
        let others = known.iter().flat_map(|(truth, _)| sums.iter().zip(truth).map(|(sum, &own)| (sum - own, own)));
        Ok(Self { of_neighbours: correlation(near), of_all: correlation(others), labels, links, heard })
    }
}
