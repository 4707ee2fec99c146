//! Comparing the masks of images of different sizes, on one coarse grid.

use crate::Result;
use crate::backend::Shape;
use crate::data::{Mask, VOID};
use crate::learn::set::{TrainingSet, examples_of};

/// The most cells of that grid each way.
pub const GRID_SIDE: usize = 32;
/// Votes that correlate less than this with the labels are chance.
pub const MIN_CORRELATION: f32 = 0.3;

/// The pixel that stands for each cell. A mean over the cell would lose thin structures and their share.
pub fn pixels_on_grid(image: Shape, grid: Shape) -> impl Iterator<Item = usize> {
    let middle = |cell: usize, cells: usize, len: usize| (2 * cell + 1) * len / (2 * cells);
    (0..grid.pixels()).map(move |cell| {
        middle(cell / grid.width, grid.height, image.height) * image.width
            + middle(cell % grid.width, grid.width, image.width)
    })
}

/// A mask on the grid.
pub fn labels_on_grid(mask: &Mask, grid: Shape) -> Vec<u8> {
    pixels_on_grid(mask.frame().into(), grid).map(|pixel| mask.labels()[pixel]).collect()
}

/// 1 where some labels are of a class, 0 where they are not, and NaN where they are void.
pub fn indicator(labels: &[u8], class: u8) -> Vec<f32> {
    labels.iter().map(|&label| if label == VOID { f32::NAN } else { f32::from(label == class) }).collect()
}

/// Whether the objects are framed alike: each labelled image's mask correlates with the sum of the others, in the mean
/// of the classes.
pub fn is_aligned(set: &TrainingSet<'_>) -> Result<bool> {
    let mut examples = [examples_of(&set.split.train), examples_of(&set.split.held)].concat();
    examples.sort_unstable();
    examples.dedup();
    examples.truncate(set.store.room_for(examples.iter().copied()));
    let (grid, classes) = (Shape { width: GRID_SIDE, height: GRID_SIDE }, set.store.classes.scored());
    let labels = set.store.map(&examples, |loaded| Ok(labels_on_grid(&loaded.mask, grid)))?;
    let of_class = |class: u8| {
        let masks: Vec<_> = labels.iter().map(|labels| indicator(labels, class)).collect();
        let sum = |cell: usize| masks.iter().map(|mask| mask[cell]).filter(|label| !label.is_nan()).sum::<f32>();
        let sums: Vec<f32> = (0..grid.pixels()).map(sum).collect();
        correlation(masks.iter().flat_map(|mask| sums.iter().zip(mask).map(|(sum, &own)| (sum - own, own))))
    };
    Ok(classes.clone().map(of_class).sum::<f32>() / classes.len() as f32 >= MIN_CORRELATION)
}

/// The correlation of some votes with the labels that they are about. NaN is left out.
pub fn correlation(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    let known =
        pairs.filter(|(vote, label)| !(vote + label).is_nan()).map(|(vote, label)| (f64::from(vote), f64::from(label)));
    let terms = known.map(|(a, b)| [1.0, a, b, a * a, b * b, a * b]);
    let [n, a, b, aa, bb, ab] =
        terms.fold([0.0; 6], |sums, terms| std::array::from_fn(|term| sums[term] + terms[term]));
    ((n * ab - a * b) / ((n * aa - a * a) * (n * bb - b * b)).max(1e-9).sqrt()) as f32
}
