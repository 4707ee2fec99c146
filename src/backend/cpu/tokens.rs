//! Operations on tokens.
//!
//! They lie in blocks, as the columns of narrow matrices. `gemm` then reads the weights where they lie, without packing
//! them, and each block is a task of its own.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::columns::{gelu, layer_norm, softmax};
use super::lanes::MAX_LANES;
use super::matrix::{add_product, matrix_product};
use super::scratch::Scratch;
use crate::backend::{Activation, Affine, HEAD};

/// The most vectors of columns in a block: 64 tokens, which is what `gemm`'s widest kernel takes.
const MAX_VECTORS: usize = 4;

/// A row for each value of some tokens. Rows are filled up to whole vectors, with columns that stay finite.
struct Block {
    tokens: Range<usize>,
    values: Scratch,
}

impl Block {
    fn new(tokens: Range<usize>, width: usize) -> Self {
        Self { values: Scratch::new(width * tokens.len().next_multiple_of(MAX_LANES)), tokens }
    }

    fn columns(&self) -> usize {
        self.tokens.len().next_multiple_of(MAX_LANES)
    }

    fn matrix(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.values.len() / self.columns(), self.columns()), &self.values).expect("whole rows")
    }

    fn matrix_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        ArrayViewMut2::from_shape(self.matrix().dim(), &mut self.values).expect("whole rows")
    }

    /// Adds an affine map of `input`, whose biases `place_bias` brings into each value.
    fn add_affine(&mut self, map: &Affine<Arc<Vec<f32>>>, input: &Self, place_bias: impl Fn(&mut f32, f32)) {
        let (weights, biases) = map.values.split_at(map.inputs * map.outputs);
        for (row, &bias) in self.values.chunks_exact_mut(input.columns()).zip(biases) {
            row.iter_mut().for_each(|value| place_bias(value, bias));
        }
        let weights = ArrayView2::from_shape((map.outputs, map.inputs), weights).expect("its own shape");
        add_product(self.matrix_mut(), weights, input.matrix());
    }
}

pub struct Tokens {
    blocks: Vec<Block>,
    width: usize,
}

impl Tokens {
    pub fn new(values: &[f32], width: usize) -> Self {
        let table = ArrayView2::from_shape((values.len() / width, width), values).expect("whole tokens");
        let vectors = table.nrows().div_ceil(MAX_LANES);
        let count = vectors.div_ceil(MAX_VECTORS);
        let start = |block: usize| (block * vectors / count * MAX_LANES).min(table.nrows());
        let block = |index: usize| {
            let mut block = Block::new(start(index)..start(index + 1), width);
            let rows = table.slice(s![block.tokens.clone(), ..]);
            block.values.fill(0.0);
            block.matrix_mut().slice_mut(s![.., ..rows.nrows()]).assign(&rows.t());
            block
        };
        Self { blocks: (0..count).into_par_iter().map(block).collect(), width }
    }

    fn count(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.tokens.end)
    }

    pub fn to_rows(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.count() * self.width];
        for block in &self.blocks {
            let rows = values[block.tokens.start * self.width..block.tokens.end * self.width].chunks_mut(self.width);
            rows.zip(block.matrix().columns()).for_each(|(row, column)| column.assign_to(row));
        }
        values
    }

    /// Tokens of another width, each block filled from one of these.
    fn map(&self, width: usize, fill: impl Fn(&Block, &mut Block) + Sync) -> Self {
        let made = self.blocks.par_iter().with_max_len(1).map(|block| {
            let mut output = Block::new(block.tokens.clone(), width);
            fill(block, &mut output);
            output
        });
        Self { blocks: made.collect(), width }
    }

    pub fn affine(&self, map: &Affine<Arc<Vec<f32>>>, then: Activation) -> Self {
        self.map(map.outputs, |input, output| {
            output.add_affine(map, input, |value, bias| *value = bias);
            if then == Activation::Gelu {
                gelu(&mut output.values);
            }
        })
    }

    pub fn add_affine(&mut self, map: &Affine<Arc<Vec<f32>>>, input: &Self) {
        let pairs = self.blocks.par_iter_mut().zip(&input.blocks).with_max_len(1);
        pairs.for_each(|(sums, input)| sums.add_affine(map, input, |value, bias| *value += bias));
    }

    pub fn layer_norm(&self, norm: &[f32]) -> Self {
        self.map(self.width, |input, output| layer_norm(norm, &input.values, &mut output.values))
    }

    /// A block of queries meets the keys of all blocks. Their padding gives none.
    pub fn attention(&self) -> Self {
        let width = self.width / 3;
        self.map(width, |own, output| {
            let mut scores = Block::new(own.tokens.clone(), self.count());
            output.values.fill(0.0);
            for (head, mut means) in output.matrix_mut().axis_chunks_iter_mut(Axis(0), HEAD).enumerate() {
                let [queries, keys, values] =
                    [0, 1, 2].map(|part| part * width + head * HEAD).map(|top| top..top + HEAD);
                let queries = own.matrix().slice_move(s![queries, ..]);
                for block in &self.blocks {
                    let keys = block.matrix().slice_move(s![keys.clone(), ..block.tokens.len()]);
                    let own = scores.matrix_mut().slice_move(s![block.tokens.clone(), ..]);
                    matrix_product(own, keys.t(), queries, false);
                }
                softmax(&mut scores.values, own.columns());
                for block in &self.blocks {
                    let values = block.matrix().slice_move(s![values.clone(), ..block.tokens.len()]);
                    add_product(means.view_mut(), values, scores.matrix().slice_move(s![block.tokens.clone(), ..]));
                }
            }
        })
    }
}
