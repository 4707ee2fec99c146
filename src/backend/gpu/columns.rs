//! The transformer's kernels, on matrices that have a column for each token.

use super::shaders::{GELU, LAYER_NORM, MATRIX_PRODUCT, SOFTMAX};
use crate::Result;
use crate::backend::encoder::COLUMN_GROUP;
use crate::gpu::{Buffer, Gpu, Launch};
use crate::model::backbone::Affine;

/// The side of a workgroup's part of a product. `TILE` in `shaders/matrix_product.wgsl`.
pub const TILE: usize = 64;
/// About how many multiplications take as long as one value does in another kernel.
const PRODUCTS_PER_VALUE: usize = 64;

/// A matrix for each head, within a buffer. The other fields are `Matrix` in `shaders/matrix_product.wgsl`.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub buffer: &'a Buffer<f32>,
    pub start: usize,
    pub down: usize,
    pub across: usize,
    pub next_head: usize,
}

impl<'a> Matrix<'a> {
    /// A buffer of whole rows, of which each head has `rows`.
    pub fn new(buffer: &'a Buffer<f32>, rows: usize, columns: usize) -> Self {
        Self { buffer, start: 0, down: columns, across: 1, next_head: rows * columns }
    }

    /// What lies from a row and a column onward.
    pub fn at(self, row: usize, column: usize) -> Self {
        Self { start: self.start + row * self.down + column * self.across, ..self }
    }

    pub fn transposed(self) -> Self {
        Self { down: self.across, across: self.down, ..self }
    }
}

/// The modes of `shaders/matrix_product.wgsl`.
#[derive(Clone, Copy)]
pub enum Mode {
    Plain,
    Biased,
    BiasedAndAdded,
}

/// Writes `left · right` for each head. Only `left` may be transposed.
pub fn matrix_product(
    gpu: &Gpu,
    matrices @ [left, right, output]: [Matrix<'_>; 3],
    [heads, rows, inner, columns]: [usize; 4],
    mode: Mode,
) -> Result<()> {
    let places = matrices.map(|matrix| [matrix.start, matrix.down, matrix.across, matrix.next_head]);
    let words = places.into_iter().flatten().chain([heads, rows, inner, columns, mode as usize]);
    let launch = Launch::Workgroups {
        count: heads * rows.div_ceil(TILE) * columns.div_ceil(TILE),
        values: heads * rows * columns * inner.div_ceil(PRODUCTS_PER_VALUE),
    };
    let buffers = [left, right, output].map(|matrix| matrix.buffer.bind());
    gpu.launch(MATRIX_PRODUCT, &words.map(|word| word as u32).collect::<Vec<_>>(), &buffers, launch)
}

fn apply(gpu: &Gpu, map: &Affine<Buffer<f32>>, input: &Buffer<f32>, output: &Buffer<f32>, mode: Mode) -> Result<()> {
    let columns = input.len() / map.inputs;
    let matrices = [
        Matrix::new(&map.values, map.outputs, map.inputs),
        Matrix::new(input, map.inputs, columns),
        Matrix::new(output, map.outputs, columns),
    ];
    matrix_product(gpu, matrices, [1, map.outputs, map.inputs, columns], mode)
}

pub fn affine(gpu: &Gpu, map: &Affine<Buffer<f32>>, input: &Buffer<f32>) -> Result<Buffer<f32>> {
    let output = gpu.scratch(input.len() / map.inputs * map.outputs)?;
    apply(gpu, map, input, &output, Mode::Biased).map(|()| output)
}

pub fn add_affine(gpu: &Gpu, map: &Affine<Buffer<f32>>, input: &Buffer<f32>, output: &Buffer<f32>) -> Result<()> {
    apply(gpu, map, input, output, Mode::BiasedAndAdded)
}

/// The parameters and the launch of a kernel that includes `shaders/include/columns.wgsl`.
fn on_columns(sizes @ [heads, rows, columns]: [usize; 3]) -> ([u32; 3], Launch) {
    let launch = Launch::Workgroups { count: heads * columns / COLUMN_GROUP, values: heads * rows * columns };
    (sizes.map(|size| size as u32), launch)
}

pub fn layer_norm(gpu: &Gpu, norm: &Buffer<f32>, input: &Buffer<f32>, output: &Buffer<f32>) -> Result<()> {
    let rows = norm.len() / 2;
    let (parameters, launch) = on_columns([1, rows, input.len() / rows]);
    gpu.launch(LAYER_NORM, &parameters, &[norm.bind(), input.bind(), output.bind()], launch)
}

/// `sizes` are the heads, and the rows and columns of each.
pub fn softmax(gpu: &Gpu, scores: &Buffer<f32>, sizes: [usize; 3]) -> Result<()> {
    let (parameters, launch) = on_columns(sizes);
    gpu.launch(SOFTMAX, &parameters, &[scores.bind()], launch)
}

pub fn gelu(gpu: &Gpu, values: &Buffer<f32>) -> Result<()> {
    let fours = values.len() / 4;
    gpu.run(GELU, &[fours as u32], &[values.bind()], fours)
}
