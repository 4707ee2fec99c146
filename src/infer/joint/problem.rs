//! All unlabelled images as one problem: their scores, less a graph regulariser and a cardinality regulariser.

use rayon::prelude::*;
use serde::Serialize;

use super::Count;
use crate::backend::{Link, MAX_LINKS, Shape};
use crate::data::LabelCounts;
use crate::{Result, ensure};

/// The sweeps of mean field over all pixels.
const SWEEPS: usize = 8;

/// How two labellings are compared along a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Distance {
    /// The number of places at which they differ
    #[default]
    Hamming,
    /// 1 − IoU
    Pascal,
}

impl Distance {
    /// The distance, and what one more pixel adds that only the other has on, and that only the first has on.
    ///
    /// Labels are chances of foreground. The other's may be NaN for void.
    fn between(self, own: &[f32], other: &[f32]) -> (f64, [f64; 2]) {
        let known = own.iter().zip(other).filter(|(_, other)| !other.is_nan());
        let [both, either] =
            known.fold([0.0; 2], |[both, either], (a, b)| [both + a * b, either + a + b - a * b]).map(f64::from);
        if self == Self::Hamming {
            return (either - both, [1.0; 2]);
        }
        // The other's labels are the factor's truth.
        let truth: f64 = other.iter().filter(|chance| !chance.is_nan()).map(|&chance| f64::from(chance)).sum();
        let (sides, missed, spurious) =
            (LabelCounts { foreground: truth.round() as usize, background: 0 }, truth - both, either - truth);
        let slopes =
            if sides.foreground == 0 { [0.0, (1.0 - spurious).max(0.0)] } else { sides.slopes(missed, spurious) };
        (sides.loss(missed, spurious), slopes.map(|slope| slope.max(0.0)))
    }

    /// What some neighbours, each with the weight of its link, add to the scores of an image.
    pub fn pull<'a>(self, own: &[f32], neighbours: impl Iterator<Item = (&'a [f32], f32)>) -> Vec<f32> {
        let mut pull = vec![0.0; own.len()];
        for (other, weight) in neighbours {
            let slopes = if self == Self::Hamming { [1.0; 2] } else { self.between(own, other).1 };
            let [on, off] = slopes.map(|slope| weight * slope as f32);
            for (pull, chance) in pull.iter_mut().zip(other) {
                *pull += if chance.is_nan() { 0.0 } else { chance * on - (1.0 - chance) * off };
            }
        }
        pull
    }
}

/// Images of one size. Those that are unlabelled come first, and links number the labelled ones after them.
#[derive(Clone, Debug)]
pub struct Joint {
    /// The size of one image.
    pub shape: Shape,
    /// The unary scores of the unlabelled images, one after another.
    pub scores: Vec<f32>,
    /// Each of their pixels' edge to the right and downward: 0 where it would leave its image.
    pub weights: Vec<f32>,
    /// The labels of the labelled images: 0, 1, or NaN for void.
    pub labelled: Vec<f32>,
    /// The graph. A link's first image is unlabelled.
    pub links: Vec<Link>,
    /// The distance that a link's weight multiplies.
    pub distance: Distance,
    /// The cardinality regulariser, over all unlabelled images together.
    pub count: Option<Count>,
}

pub(crate) fn chances(labels: &[u8]) -> Vec<f32> {
    labels.iter().map(|&label| f32::from(label)).collect()
}

impl Joint {
    /// The number of unlabelled images.
    pub fn images(&self) -> usize {
        self.scores.len() / self.shape.pixels()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (cells, is_weight) = (self.shape.pixels(), |weight: &f32| (0.0..f32::INFINITY).contains(weight));
        let is_whole = |values: &[f32]| values.len().is_multiple_of(cells);
        ensure!(
            !self.scores.is_empty() && is_whole(&self.scores) && is_whole(&self.labelled),
            "the scores and labels must be whole images"
        );
        ensure!(self.scores.iter().all(|score| score.is_finite()), "the scores must be finite");
        ensure!(
            self.weights.len() == 2 * self.scores.len() && self.weights.iter().all(is_weight),
            "each pixel needs two edge weights of 0 or more"
        );
        let leaves =
            |pixel: usize| [(pixel + 1).is_multiple_of(self.shape.width), pixel % cells + self.shape.width >= cells];
        let mut edges = (0..self.scores.len()).flat_map(leaves).zip(&self.weights);
        ensure!(edges.all(|(leaves, &weight)| !leaves || weight == 0.0), "an edge that leaves its image must weigh 0");
        for link @ Link { images: [first, second], weight } in &self.links {
            let exists = *first < self.images() && *second < self.images() + self.labelled.len() / cells;
            ensure!(
                exists && first != second && is_weight(weight),
                "{link:?} does not join an unlabelled image to another"
            );
        }
        ensure!(self.neighbours().iter().all(|own| own.len() <= MAX_LINKS), "an image may have {MAX_LINKS} links");
        ensure!(
            self.count.is_none_or(|count| count.weight > 0.0 && count.expected >= 0.0),
            "the count needs a weight above 0"
        );
        Ok(())
    }

    /// For each unlabelled image, the images that it is linked to and the links' weights.
    pub(crate) fn neighbours(&self) -> Vec<Vec<(usize, f32)>> {
        let mut neighbours = vec![Vec::new(); self.images()];
        for &Link { images: [first, second], weight } in &self.links {
            neighbours[first].push((second, weight));
            neighbours.get_mut(second).into_iter().for_each(|own| own.push((first, weight)));
        }
        neighbours
    }

    /// One image's part of the unlabelled images' chances, or of the labels.
    pub fn of<'a>(&'a self, chances: &'a [f32], image: usize) -> &'a [f32] {
        let (cells, start) = (self.shape.pixels(), image * self.shape.pixels());
        &start.checked_sub(chances.len()).map_or_else(|| &chances[start..], |start| &self.labelled[start..])[..cells]
    }

    pub(crate) fn pull(&self, chances: &[f32], image: usize, neighbours: &[(usize, f32)]) -> Vec<f32> {
        self.distance
            .pull(self.of(chances, image), neighbours.iter().map(|&(other, weight)| (self.of(chances, other), weight)))
    }

    /// What the graph adds to the scores of each image while the others keep their chances.
    pub fn pulls(&self, chances: &[f32]) -> Vec<Vec<f32>> {
        self.neighbours().par_iter().enumerate().map(|(image, own)| self.pull(chances, image, own)).collect()
    }

    /// The score of one image's labels, less their distances to some neighbours.
    pub(crate) fn local_value(&self, chances: &[f32], image: usize, own: &[f32], neighbours: &[(usize, f32)]) -> f64 {
        let first = image * own.len();
        let of_pixel = |(cell, &label): (usize, &f32)| {
            let severed = |axis: usize, step: usize| {
                own.get(cell + step).map_or(0.0, |next| (next - label).abs() * self.weights[2 * (first + cell) + axis])
            };
            f64::from(label * self.scores[first + cell] - severed(0, 1) - severed(1, self.shape.width))
        };
        let distances = neighbours
            .iter()
            .map(|&(other, weight)| f64::from(weight) * self.distance.between(own, self.of(chances, other)).0);
        own.iter().enumerate().map(of_pixel).sum::<f64>() - distances.sum::<f64>()
    }

    /// What is maximised: the sum of the images' scores, less both regularisers.
    pub fn value(&self, labels: &[u8]) -> f64 {
        let (chances, mut neighbours) = (chances(labels), self.neighbours());
        let of_image = |(image, own): (usize, &mut Vec<(usize, f32)>)| {
            own.retain(|&(other, _)| other > image);
            self.local_value(&chances, image, self.of(&chances, image), own)
        };
        let values: Vec<f64> = neighbours.par_iter_mut().enumerate().map(of_image).collect();
        values.iter().sum::<f64>()
            - self.count.map_or(0.0, |count| count.cost(chances.iter().copied().map(f64::from).sum()))
    }

    /// Each pixel's chance of foreground at a temperature, by mean field from a labelling, and the bias that the
    /// cardinality regulariser then gives. At 0, each pixel takes its best label while the others keep theirs.
    pub fn soften(&self, labels: &[u8], temperature: f32) -> (Vec<f32>, f32) {
        let (mut chances, neighbours, cells) = (chances(labels), self.neighbours(), self.shape.pixels());
        let mut total: f64 = chances.iter().copied().map(f64::from).sum();
        let bias = |others: f64| self.count.map_or(0.0, |count| count.bias(others) as f32);
        for (image, own) in (0..SWEEPS).flat_map(|_| neighbours.iter().enumerate()) {
            for (pixel, pull) in (image * cells..).zip(self.pull(&chances, image, own)) {
                total -= f64::from(chances[pixel]);
                let mut odds = self.scores[pixel] + pull + bias(total);
                for (axis, step) in [1, self.shape.width].into_iter().enumerate() {
                    for other in
                        [pixel.wrapping_sub(step), pixel + step].into_iter().filter(|&other| other < chances.len())
                    {
                        odds += self.weights[2 * pixel.min(other) + axis] * (2.0 * chances[other] - 1.0);
                    }
                }
                chances[pixel] =
                    if temperature > 0.0 { 1.0 / (1.0 + (-odds / temperature).exp()) } else { f32::from(odds > 0.0) };
                total += f64::from(chances[pixel]);
            }
        }
        (chances, bias(total))
    }
}
