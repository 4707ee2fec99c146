//! Several classes in one model.

mod files;
mod inference;
mod outputs;
mod training;

use holseg::data::{Classes, ConfusionMatrix, Example, Image, Mask};
use holseg::{Backend, Model};
use ndarray::{Array2, Array3};
use rand::RngExt;

use crate::support::{Folder, random};

const SIDE: usize = 40;
const COLOURS: [[u8; 3]; 4] = [[90, 90, 90], [200, 60, 60], [60, 190, 70], [60, 70, 210]];

/// A square of label 1 and a disk of label 2, and in every third image a small square of label 3.
fn label_at(x: usize, y: usize, seed: u64) -> u8 {
    let rng = &mut random(seed);
    let mut offset = |centre: usize, reach: usize| centre + rng.random_range(0..reach);
    let [square, disk, rare] =
        [[7, 7], [26, 10], [12, 30]].map(|[cx, cy]| [x.abs_diff(offset(cx, 5)), y.abs_diff(offset(cy, 5))]);
    match () {
        () if square[0].max(square[1]) < 6 => 1,
        () if disk[0].pow(2) + disk[1].pow(2) < 45 => 2,
        () if seed.is_multiple_of(3) && rare[0].max(rare[1]) < 3 => 3,
        () => 0,
    }
}

fn labels(seed: u64) -> Array2<u8> {
    Array2::from_shape_fn((SIDE, SIDE), |(y, x)| label_at(x, y, seed))
}

/// Each label in its colour, under noise.
fn image_of(labels: &Array2<u8>, seed: u64) -> Image {
    let (rng, (height, width)) = (&mut random(seed), labels.dim());
    let value = |(y, x, part): (usize, usize, usize)| {
        f32::from(COLOURS[usize::from(labels[(y, x)])][part]) / 255.0 + rng.random_range(-0.15..0.15)
    };
    Image::new(Array3::from_shape_fn((height, width, 3), value)).unwrap()
}

fn classes() -> Classes {
    Classes::with_background(["square", "disk", "rare"]).unwrap()
}

fn example(labels: Array2<u8>, seed: u64) -> Example {
    let (image, mask) = (image_of(&labels, seed), Mask::of_classes(labels).unwrap());
    Example::new(format!("shapes{seed}"), image, mask).unwrap().with_classes(classes())
}

pub fn shapes(seeds: std::ops::Range<u64>) -> Vec<Example> {
    seeds.map(|seed| example(labels(seed), seed)).collect()
}

/// The IoU of each class on new images.
pub fn ious(backend: &impl Backend, model: &Model) -> Vec<f64> {
    let mut matrix = ConfusionMatrix::new(&classes());
    for example in shapes(99..105) {
        let found = holseg::predict(backend, model, example.image()).unwrap().mask;
        matrix.add(&ConfusionMatrix::between(&found, example.mask(), &classes()).unwrap());
    }
    matrix.per_class(&classes()).iter().map(|class| class.iou()).collect()
}

/// Writes `images/`, and `masks/` with a value for each label.
pub fn write_shapes(folder: &Folder, values: [u8; 4]) {
    for (seed, example) in (0..).zip(shapes(0..6)) {
        holseg::data::picture::render(example.image()).save(folder.at(&format!("images/{seed}.png"))).unwrap();
        folder.grey(&format!("masks/{seed}.png"), [SIDE as u32; 2], |x, y| {
            values[usize::from(label_at(x as usize, y as usize, seed))]
        });
    }
}
