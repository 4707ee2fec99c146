//! The transformer's forward pass.
//!
//! Tokens go through it in blocks, as the columns of narrow matrices. `gemm` then reads the weights where they lie,
//! without packing them, and a block's values stay in the second cache from one step to the next.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::columns::{gelu, layer_norm, softmax};
use super::lanes::MOST_LANES;
use super::matrix::{add_product, matrix_product};
use crate::backend::Tokens;
use crate::backend::encoder::{COLUMN_GROUP, columns_to_rows, rows_to_columns};
use crate::model::backbone::{Affine, HEAD, Layer, Weights};

/// The most groups of columns in a block: 64 tokens, which is what `gemm`'s widest kernel takes.
const MOST_GROUPS: usize = 4;

struct Block {
    tokens: Range<usize>,
    state: Array2<f32>,
}

pub fn encode(weights: &Weights<Vec<f32>>, tokens: &Tokens) -> Vec<f32> {
    let groups = tokens.count().div_ceil(COLUMN_GROUP);
    let count = groups.div_ceil(MOST_GROUPS);
    let start = |block: usize| (block * groups / count * COLUMN_GROUP).min(tokens.count());
    let mut blocks: Vec<Block> =
        (0..count).into_par_iter().map(|block| Block::new(weights, tokens, start(block)..start(block + 1))).collect();
    let ranges: Vec<_> = blocks.iter().map(|block| block.tokens.clone()).collect();
    for layer in &weights.layers {
        let split = |block: &Block| affine(&layer.split, &normed(&layer.attention_norm, &block.state));
        let splits: Vec<_> = blocks.par_iter().with_max_len(1).map(split).collect();
        blocks.par_iter_mut().zip(&splits).with_max_len(1).for_each(|(block, own)| {
            block.finish_layer(layer, &attention(own, &splits, &ranges));
        });
    }
    let mut features = vec![0.0; tokens.count() * weights.width()];
    for Block { tokens, state } in blocks {
        let rows = &mut features[tokens.start * weights.width()..tokens.end * weights.width()];
        columns_to_rows(normed(&weights.norm, &state).view(), rows);
    }
    features
}

impl Block {
    fn new(weights: &Weights<Vec<f32>>, all: &Tokens, tokens: Range<usize>) -> Self {
        let [pixels, mut state] = [&all.pixels, &all.positions].map(|table| {
            let mut matrix = zeros(table.ncols(), tokens.len().next_multiple_of(COLUMN_GROUP));
            rows_to_columns(table, tokens.clone(), matrix.view_mut());
            matrix
        });
        add_affine(&weights.embedding, &pixels, &mut state);
        Self { tokens, state }
    }

    fn finish_layer(&mut self, layer: &Layer<Vec<f32>>, attended: &Array2<f32>) {
        add_affine(&layer.mix, attended, &mut self.state);
        let mut hidden = affine(&layer.expand, &normed(&layer.perceptron_norm, &self.state));
        gelu(flat_mut(&mut hidden));
        add_affine(&layer.contract, &hidden, &mut self.state);
    }
}

/// Each head's mean of the values of all tokens, for the queries of one block. The padding gives no keys.
fn attention(own: &Array2<f32>, splits: &[Array2<f32>], ranges: &[Range<usize>]) -> Array2<f32> {
    let (width, columns) = (own.nrows() / 3, own.ncols());
    let (mut attended, mut scores) = (zeros(width, columns), zeros(ranges[ranges.len() - 1].end, columns));
    for (head, mut means) in attended.axis_chunks_iter_mut(Axis(0), HEAD).enumerate() {
        let [queries, keys, values] = [0, 1, 2].map(|part| part * width + head * HEAD).map(|top| top..top + HEAD);
        for (split, tokens) in splits.iter().zip(ranges) {
            let (keys, queries) = (split.slice(s![keys.clone(), ..tokens.len()]), own.slice(s![queries.clone(), ..]));
            matrix_product(scores.slice_mut(s![tokens.clone(), ..]), keys.t(), queries, false);
        }
        softmax(flat_mut(&mut scores), columns);
        for (split, tokens) in splits.iter().zip(ranges) {
            let values = split.slice(s![values.clone(), ..tokens.len()]);
            add_product(means.view_mut(), values, scores.slice(s![tokens.clone(), ..]));
        }
    }
    attended
}

pub fn add_affine(map: &Affine<Vec<f32>>, input: &Array2<f32>, output: &mut Array2<f32>) {
    for (row, bias) in flat_mut(output).chunks_exact_mut(input.ncols()).zip(map.biases()) {
        row.iter_mut().for_each(|value| *value += bias);
    }
    let matrix = ArrayView2::from_shape((map.outputs, map.inputs), map.matrix()).expect("its own shape");
    add_product(output.view_mut(), matrix, input.view());
}

fn affine(map: &Affine<Vec<f32>>, input: &Array2<f32>) -> Array2<f32> {
    let mut output = zeros(map.outputs, input.ncols());
    add_affine(map, input, &mut output);
    output
}

fn normed(norm: &[f32], input: &Array2<f32>) -> Array2<f32> {
    let mut output = zeros(input.nrows(), input.ncols());
    layer_norm(norm, input.as_slice().expect("rows in order"), flat_mut(&mut output));
    output
}

/// A matrix whose vectors do not straddle cache lines.
fn zeros(rows: usize, columns: usize) -> Array2<f32> {
    let values = Array1::<f32>::zeros(rows * columns + MOST_LANES);
    let skipped = values.as_ptr().align_offset(size_of::<[f32; MOST_LANES]>()).min(MOST_LANES);
    values.slice_move(s![skipped..skipped + rows * columns]).into_shape_with_order((rows, columns)).expect("its length")
}

fn flat_mut(matrix: &mut Array2<f32>) -> &mut [f32] {
    matrix.as_slice_mut().expect("rows in order")
}
