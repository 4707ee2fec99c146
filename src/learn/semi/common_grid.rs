//! A grid that images of any size have in common. Images of its size or less lose nothing on it.

use super::neighbours::describe;
use crate::backend::{Backend, Cpu, Shape};
use crate::data::{ClassCounts, Image, Rect};
use crate::infer::{field_of, margins_of};
use crate::learn::select::{GRID_SIDE, pixels_on_grid};
use crate::learn::set::Loaded;
use crate::{Model, Result};

#[derive(Clone, Copy)]
pub struct CommonGrid(pub Shape);

/// An image's potentials on the grid.
pub struct GridSample {
    /// A plane for each of the model's.
    scores: Vec<f32>,
    pub weights: Vec<f32>,
    /// The model's own labels there, and in the whole image.
    pub labels: Vec<u8>,
    counts: ClassCounts,
    pub descriptor: Vec<f32>,
}

impl GridSample {
    /// By how much a class leads the best of the others.
    pub fn margins(&self, class: u8) -> Result<Vec<f32>> {
        margins_of(&Cpu, &self.scores, self.scores.len() / self.labels.len(), class)
    }

    /// The share of the image in which the model finds a class.
    pub fn share(&self, class: u8) -> f64 {
        self.counts.get(class) as f64 / self.counts.known() as f64
    }
}

impl CommonGrid {
    pub fn covering(frames: impl Iterator<Item = Rect>) -> Self {
        let all = frames.fold(Rect::whole(1, 1), Rect::joined);
        Self(Shape { width: all.width.min(GRID_SIDE), height: all.height.min(GRID_SIDE) })
    }

    /// An edge of the grid costs what the cheapest edge between its samples does, for each pixel of a cell's side.
    pub fn sample<B: Backend>(self, backend: &B, model: &Model, loaded: &Loaded) -> Result<GridSample> {
        let field = field_of(backend, model, &loaded.pyramid)?;
        let (shape, grid, planes) = (field.shape, self.0, model.classes.planes());
        let (scores, contrasts) = (
            backend.download(&field.scores, planes * shape.pixels())?,
            backend.download(&field.contrasts, 2 * shape.pixels())?,
        );
        let labels = field.best_labels(backend, planes)?;
        let pixels: Vec<usize> = pixels_on_grid(shape, grid).collect();
        let edge = |cell: usize, axis: usize| {
            let (is_last, next, step) = [
                ((cell + 1).is_multiple_of(grid.width), 1, 1),
                (cell + grid.width >= grid.pixels(), grid.width, shape.width),
            ][axis];
            if is_last {
                return 0.0;
            }
            let between = (pixels[cell]..pixels[cell + next]).step_by(step);
            let sharpest = between.clone().map(|pixel| contrasts[2 * pixel + axis]).fold(0.0, f32::max);
            field.pairwise.edge_weight(sharpest) / between.len().max(1) as f32
        };
        Ok(GridSample {
            scores: scores.chunks(shape.pixels()).flat_map(|plane| pixels.iter().map(|&pixel| plane[pixel])).collect(),
            weights: (0..2 * grid.pixels()).map(|index| edge(index / 2, index % 2)).collect(),
            labels: pixels.iter().map(|&pixel| labels[pixel]).collect(),
            counts: ClassCounts::of([&labels[..]]),
            descriptor: describe(loaded),
        })
    }

    /// Values on the grid, plus a bias, interpolated over an image.
    pub fn spread(self, values: &[f32], bias: f32, frame: Rect) -> Vec<f32> {
        Image::from_values(self.0.width, 1, values.iter().map(|value| value + bias).collect())
            .resized(frame)
            .into_values()
    }
}
