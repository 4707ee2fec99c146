//! Position embeddings for a grid of any size.

use ndarray::{Array2, ArrayView1, ArrayView3, Axis, s};

/// What each token is before its pixels are added.
pub struct Positions {
    pub(crate) side: usize,
    /// The embeddings of `side × side` patches, row by row.
    pub(crate) grid: Vec<f32>,
    pub(crate) class: Vec<f32>,
}

impl Positions {
    /// A row for each patch of a grid, and last the class token's.
    pub fn resized(&self, rows: usize, columns: usize) -> Vec<f32> {
        let (side, width) = (self.side, self.class.len());
        let grid = ArrayView3::from_shape((side, side, width), &self.grid).expect("the shape that was read");
        let mut tokens = Array2::zeros((rows * columns + 1, width));
        for y in 0..rows {
            let mut line = Array2::zeros((side, width));
            for (source, weight) in taps(y, side, rows) {
                line.scaled_add(weight, &grid.index_axis(Axis(0), source));
            }
            for (x, mut token) in tokens.slice_mut(s![y * columns..(y + 1) * columns, ..]).outer_iter_mut().enumerate()
            {
                for (source, weight) in taps(x, side, columns) {
                    token.scaled_add(weight, &line.row(source));
                }
            }
        }
        tokens.row_mut(rows * columns).assign(&ArrayView1::from(&self.class));
        tokens.into_raw_vec_and_offset().0
    }
}

/// The sources of one of `to` samples and their weights, as in PyTorch's bicubic `interpolate` without antialiasing or
/// aligned corners. Image libraries use another cubic, and widen it when they shrink.
fn taps(index: usize, from: usize, to: usize) -> [(usize, f32); 4] {
    const A: f64 = -0.75;
    let centre = (index as f64 + 0.5) * from as f64 / to as f64 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|step| {
        let source = centre.floor() + step;
        let weight = match (source - centre).abs() {
            near @ ..=1.0 => ((A + 2.0) * near - (A + 3.0)) * near * near + 1.0,
            far => (((far - 5.0) * far + 8.0) * far - 4.0) * A,
        };
        (source.clamp(0.0, from as f64 - 1.0) as usize, weight as f32)
    })
}
