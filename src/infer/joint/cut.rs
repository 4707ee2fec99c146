//! The best labelling of a [`Joint`] under its graph, with a bias in place of its cardinality regulariser.

use super::problem::chances;
use super::{Distance, Joint};
use crate::Result;
use crate::backend::{Backend, Link, Links, Shape};

/// The most sweeps over the images under the PASCAL distance.
const MAX_SWEEPS: usize = 3;

/// Images that are cut together.
struct Group<B: Backend> {
    images: Vec<usize>,
    grid: B::Grid,
}

pub struct JointCut<'a, B: Backend> {
    backend: &'a B,
    joint: &'a Joint,
    /// All images as one, under the Hamming distance. Under the PASCAL distance, groups without a link inside them.
    groups: Vec<Group<B>>,
    /// The scores. Under the Hamming distance, links to labelled images are folded in.
    scores: Vec<f32>,
    /// Under the PASCAL distance, the labelling to go on from.
    last: Option<Vec<f32>>,
}

impl Joint {
    /// Whether the graph is a sum over pixels, so that one cut is exact.
    pub(crate) fn is_pairwise(&self) -> bool {
        self.distance == Distance::Hamming || self.links.is_empty()
    }

    /// The scores with the pull of the labelled images under the Hamming distance.
    pub(crate) fn anchored_scores(&self) -> Vec<f32> {
        let mut scores = self.scores.clone();
        for (scores, own) in scores.chunks_mut(self.shape.pixels()).zip(self.neighbours()) {
            let labelled = own.iter().filter(|(other, _)| *other >= self.images());
            let pull =
                Distance::Hamming.pull(scores, labelled.map(|&(other, weight)| (self.of(&self.scores, other), weight)));
            scores.iter_mut().zip(pull).for_each(|(score, pull)| *score += pull);
        }
        scores
    }

    /// The links between unlabelled images.
    pub(crate) fn free_links(&self) -> impl Iterator<Item = Link> {
        self.links.iter().copied().filter(|link| link.images[1] < self.images())
    }
}

impl<'a, B: Backend> JointCut<'a, B> {
    pub fn new(backend: &'a B, joint: &'a Joint) -> Result<Self> {
        let cells = joint.shape.pixels();
        let group = |images: Vec<usize>, links: Vec<Link>| {
            let weights: Vec<f32> =
                images.iter().flat_map(|image| &joint.weights[2 * cells * image..][..2 * cells]).copied().collect();
            let shape = Shape { width: joint.shape.width, height: joint.shape.height * images.len() };
            Ok(Group { grid: backend.linked_grid(shape, &weights, &Links::new(images.len(), cells, links))?, images })
        };
        let (groups, scores) = if joint.is_pairwise() {
            (vec![group((0..joint.images()).collect(), joint.free_links().collect())?], joint.anchored_scores())
        } else {
            let mut groups: Vec<Vec<usize>> = Vec::new();
            for (image, own) in joint.neighbours().iter().enumerate() {
                match groups.iter_mut().find(|group| own.iter().all(|(other, _)| group.binary_search(other).is_err())) {
                    Some(group) => group.push(image),
                    None => groups.push(vec![image]),
                }
            }
            (groups.into_iter().map(|images| group(images, Vec::new())).collect::<Result<_>>()?, joint.scores.clone())
        };
        Ok(Self { backend, joint, groups, scores, last: None })
    }

    /// Cuts one group, with something added to each image's scores. Returns its labels and their gap.
    fn cut_group(
        &mut self,
        group: usize,
        bias: f32,
        pull: impl Fn(usize) -> Option<Vec<f32>>,
    ) -> Result<(Vec<u8>, f64)> {
        let (Group { images, grid }, cells, mut scores) =
            (&mut self.groups[group], self.joint.shape.pixels(), Vec::new());
        for &image in &*images {
            let pulls = pull(image).into_iter().flatten().chain(std::iter::repeat(0.0));
            scores.extend(
                self.scores[image * cells..][..cells].iter().zip(pulls).map(|(score, pull)| score + pull + bias),
            );
        }
        let cut = self.backend.cut(grid, &self.backend.upload(&scores)?)?;
        Ok((self.backend.download_labels(&cut.labels)?, cut.gap))
    }

    /// The labelling, and how far from the best it may be, if that is known.
    pub fn cut(&mut self, bias: f32) -> Result<(Vec<u8>, Option<f64>)> {
        let (joint, cells) = (self.joint, self.joint.shape.pixels());
        if joint.is_pairwise() {
            return self.cut_group(0, bias, |_| None).map(|(labels, gap)| (labels, Some(gap)));
        }
        // Each link's PASCAL factor sends its messages for the present labels. The image is cut under them, and keeps
        // the result if that is truly better.
        let (neighbours, is_first) = (joint.neighbours(), self.last.is_none());
        let mut all = self.last.take().unwrap_or_else(|| vec![0.0; joint.scores.len()]);
        for sweep in usize::from(!is_first)..=MAX_SWEEPS {
            let mut is_settled = sweep > 0;
            for group in 0..self.groups.len() {
                let (labels, _) = self
                    .cut_group(group, bias, |image| (sweep > 0).then(|| joint.pull(&all, image, &neighbours[image])))?;
                for (&image, new) in self.groups[group].images.iter().zip(chances(&labels).chunks(cells)) {
                    let value = |own: &[f32]| {
                        joint.local_value(&all, image, own, &neighbours[image])
                            + f64::from(bias * own.iter().sum::<f32>())
                    };
                    if sweep == 0 || value(new) > value(joint.of(&all, image)) {
                        all[image * cells..][..cells].copy_from_slice(new);
                        is_settled = false;
                    }
                }
            }
            if is_settled {
                break;
            }
        }
        Ok((self.last.insert(all).iter().map(|&label| label as u8).collect(), None))
    }
}
