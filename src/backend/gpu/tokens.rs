//! Operations on matrices that have a column for each token.

use bytemuck::{Pod, Zeroable};

use super::shaders::{AFFINE, ATTENTION, LAYER_NORM, TRANSPOSE};
use crate::Result;
use crate::backend::{Affine, HEAD};
use crate::gpu::{Buffer, Gpu, Shader, Work};

/// The side of a workgroup's part of a product. `TILE` in `shaders/nn/include/matrix.wgsl`.
const TILE: usize = 64;
/// A product of fewer tiles than this takes more threads for each, or it would leave a large GPU idle.
const NARROW_TILES: usize = 256;
pub const NARROW_AFFINE: Shader = AFFINE.variant(1);
/// The columns that one workgroup standardises.
const NORM_COLUMNS: usize = 16;

/// A row for each value of a token. Rows are filled up to whole tiles, with columns that stay finite.
pub struct Tokens {
    values: Buffer<f32>,
    width: usize,
    count: usize,
}

/// `Parameters` in `shaders/primitives/transpose.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Transposing {
    source_rows: u32,
    source_stride: u32,
    result_stride: u32,
}

/// `Parameters` in `shaders/nn/affine.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Product {
    rows: u32,
    inner: u32,
    columns: u32,
    finish: u32,
}

/// The values of `finish` there.
#[derive(Clone, Copy)]
pub enum Finish {
    Store,
    Gelu,
    Add,
}

/// `Parameters` in `shaders/nn/layer_norm.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Norming {
    rows: u32,
    columns: u32,
}

/// `Parameters` in `shaders/nn/attention.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Attending {
    width: u32,
    tokens: u32,
    columns: u32,
}

impl Tokens {
    fn scratch(gpu: &Gpu, width: usize, count: usize) -> Result<Self> {
        Ok(Self { values: gpu.scratch(width * count.next_multiple_of(TILE))?, width, count })
    }

    /// Room for as many tokens of another width.
    pub fn like(&self, gpu: &Gpu, width: usize) -> Result<Self> {
        Self::scratch(gpu, width, self.count)
    }

    fn columns(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn upload(gpu: &Gpu, values: &[f32], width: usize) -> Result<Self> {
        let tokens = Self::scratch(gpu, width, values.len() / width)?;
        let parameters = Transposing {
            source_rows: tokens.count as u32,
            source_stride: width as u32,
            result_stride: tokens.columns() as u32,
        };
        let work = Work::each(tokens.values.len(), 8);
        gpu.run(TRANSPOSE, parameters, &[&*gpu.buffer_of(values)?, &tokens.values], work).map(|()| tokens)
    }

    pub fn download(&self, gpu: &Gpu) -> Result<Vec<f32>> {
        let (rows, width) = (gpu.scratch(self.count * self.width)?, self.width as u32);
        let parameters = Transposing { source_rows: width, source_stride: self.columns() as u32, result_stride: width };
        gpu.run(TRANSPOSE, parameters, &[&self.values, &rows], Work::each(rows.len(), 8))?;
        gpu.read(&rows)
    }

    pub fn affine(&self, gpu: &Gpu, map: &Affine<Buffer<f32>>, finish: Finish, output: &Self) -> Result<()> {
        let [rows, inner, columns] = [map.outputs, map.inputs, self.columns()].map(|len| len as u32);
        let tiles = map.outputs.div_ceil(TILE) * self.columns() / TILE;
        let shader = if tiles < NARROW_TILES { NARROW_AFFINE } else { AFFINE };
        let work = Work::new(tiles, 4 * (map.values.len() + self.values.len() + output.values.len()));
        let parameters = Product { rows, inner, columns, finish: finish as u32 };
        gpu.run(shader, parameters, &[&map.values, &self.values, &output.values], work)
    }

    pub fn layer_norm(&self, gpu: &Gpu, norm: &Buffer<f32>) -> Result<Self> {
        let (normed, work) =
            (self.like(gpu, self.width)?, Work::new(self.columns() / NORM_COLUMNS, 8 * self.values.len()));
        let parameters = Norming { rows: self.width as u32, columns: self.columns() as u32 };
        gpu.run(LAYER_NORM, parameters, &[norm, &self.values, &normed.values], work).map(|()| normed)
    }

    pub fn attention(&self, gpu: &Gpu) -> Result<Self> {
        let means = self.like(gpu, self.width / 3)?;
        let parameters =
            Attending { width: means.width as u32, tokens: self.count as u32, columns: self.columns() as u32 };
        let groups = means.width / HEAD * self.columns() / gpu.tuning().attention_queries as usize;
        gpu.run(ATTENTION, parameters, &[&self.values, &means.values], Work::new(groups, 16 * means.values.len()))?;
        Ok(means)
    }
}
