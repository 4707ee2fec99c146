//! The graph that links each image to those that look most like it.

use ndarray::Array2;
use rayon::prelude::*;

use crate::backend::{Link, MAX_LINKS};
use crate::learn::set::Loaded;
use crate::unary::oriented_gradients;

/// The neighbours that each image chooses.
pub const NEIGHBOURS: usize = 5;

/// A descriptor of length 1, or 0 for a blank image.
pub fn describe(loaded: &Loaded) -> Vec<f32> {
    loaded.descriptor.clone().unwrap_or_else(|| oriented_gradients(&loaded.pyramid))
}

/// For each of some descriptors, the nearest others among the first `voters`, nearest first.
pub fn nearest(descriptors: &[&[f32]], voters: usize) -> Vec<Vec<usize>> {
    let all =
        Array2::from_shape_vec((descriptors.len(), descriptors[0].len()), descriptors.concat()).expect("whole rows");
    let of_row = |(image, likeness): (usize, ndarray::ArrayView1<'_, f32>)| {
        let mut best: Vec<usize> = Vec::new();
        for other in (0..voters).filter(|&other| other != image) {
            if best.get(NEIGHBOURS - 1).is_none_or(|&last| likeness[other] > likeness[last]) {
                best.insert(best.partition_point(|&held| likeness[held] >= likeness[other]), other);
                best.truncate(NEIGHBOURS);
            }
        }
        best
    };
    // The products of all pairs are made a block of rows at a time.
    let block = descriptors.len().isqrt();
    let of_block = |first: usize| -> Vec<_> {
        let likeness = all.slice(ndarray::s![first..descriptors.len().min(first + block), ..]).dot(&all.t());
        (first..).zip(likeness.rows()).map(of_row).collect()
    };
    (0..descriptors.len()).into_par_iter().step_by(block).flat_map_iter(of_block).collect()
}

/// Links of weight 1 for each choice of a neighbour, nearest choices first. Images from `unlabelled` on are labelled.
pub fn graph(choices: &[Vec<usize>], unlabelled: usize) -> Vec<Link> {
    let mut counts = vec![0; choices.len()];
    let mut weights = std::collections::BTreeMap::new();
    for (image, rank) in (0..NEIGHBOURS).flat_map(|rank| (0..choices.len()).map(move |image| (image, rank))) {
        let Some(&other) = choices[image].get(rank) else { continue };
        let images = [image.min(other), image.max(other)];
        if let Some(weight) = weights.get_mut(&images) {
            *weight += 1.0;
        } else if images[0] < unlabelled && images.iter().all(|&image| image >= unlabelled || counts[image] < MAX_LINKS)
        {
            images.iter().for_each(|&image| counts[image] += 1);
            weights.insert(images, 1.0);
        }
    }
    weights.into_iter().map(|(images, weight)| Link { images, weight }).collect()
}
