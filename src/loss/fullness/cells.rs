//! The parts into which overlapping boxes divide a canvas.

use crate::backend::Shape;
use crate::data::Rect;

/// The pixels that lie in the same boxes.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub boxes: Vec<usize>,
    /// How many are on when all cells are equally full.
    pub even: usize,
    area: usize,
}

/// Cell 0 is outside every box.
#[derive(Clone, Debug)]
pub struct Cells {
    pub of_pixel: Vec<u32>,
    pub all: Vec<Cell>,
}

impl Cells {
    pub fn new(shape: Shape, boxes: &[Rect], fullness: f64) -> Self {
        let (mut of_pixel, mut all) = (vec![0; shape.pixels()], vec![Cell { area: shape.pixels(), ..Cell::default() }]);
        for (index, rect) in boxes.iter().enumerate() {
            // The part of each cell that lies in this box becomes a new one.
            let mut parts = vec![0; all.len()];
            for cell in rect.of_mut(&mut of_pixel, shape.width).flatten() {
                let old = *cell as usize;
                if parts[old] == 0 {
                    parts[old] = all.len();
                    all.push(Cell { boxes: [&all[old].boxes[..], &[index]].concat(), ..Cell::default() });
                }
                all[old].area -= 1;
                all[parts[old]].area += 1;
                *cell = parts[old] as u32;
            }
        }
        all[1..].iter_mut().for_each(|cell| cell.even = (fullness * cell.area as f64).ceil() as usize);
        Self { of_pixel, all }
    }

    pub fn is_outside(&self, pixel: usize) -> bool {
        self.of_pixel[pixel] == 0
    }

    /// The count of each box when all cells are equally full.
    pub fn even_counts(&self, boxes: usize) -> Vec<usize> {
        let mut counts = vec![0; boxes];
        for cell in &self.all {
            cell.boxes.iter().for_each(|&index| counts[index] += cell.even);
        }
        counts
    }
}
