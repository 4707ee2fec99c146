//! The transformer's forward pass. Only its last state is read back.

use ndarray::{Array2, ArrayView2};

use super::columns::{Matrix, Mode, TILE, add_affine, affine, gelu, layer_norm, matrix_product, softmax};
use crate::Result;
use crate::backend::Tokens;
use crate::backend::encoder::{COLUMN_GROUP, columns_to_rows, rows_to_columns};
use crate::gpu::{Buffer, Gpu};
use crate::model::backbone::{HEAD, Weights};

/// The most attention scores that exist at one time, in each of the passes that may be under way.
const MOST_SCORES: usize = 1 << 23;

pub fn encode(gpu: &Gpu, weights: &Weights<Buffer<f32>>, tokens: &Tokens) -> Result<Vec<f32>> {
    let (width, count) = (weights.width(), tokens.count());
    let columns = count.next_multiple_of(COLUMN_GROUP);
    let upload = |table: &Array2<f32>| {
        let mut matrix = Array2::zeros((table.ncols(), columns));
        rows_to_columns(table, 0..count, matrix.view_mut());
        gpu.buffer_of(matrix.as_slice().expect("rows in order"))
    };
    let (state, [normed, attended]) = (upload(&tokens.positions)?, gpu.scratches(width * columns)?);
    add_affine(gpu, &weights.embedding, &upload(&tokens.pixels)?, &state)?;
    for layer in &weights.layers {
        layer_norm(gpu, &layer.attention_norm, &state, &normed)?;
        attention(gpu, &affine(gpu, &layer.split, &normed)?, [width, count, columns], &attended)?;
        add_affine(gpu, &layer.mix, &attended, &state)?;
        layer_norm(gpu, &layer.perceptron_norm, &state, &normed)?;
        let hidden = affine(gpu, &layer.expand, &normed)?;
        gelu(gpu, &hidden)?;
        add_affine(gpu, &layer.contract, &hidden, &state)?;
    }
    layer_norm(gpu, &weights.norm, &state, &normed)?;
    let (last, mut features) = (gpu.read(&normed)?, vec![0.0; count * width]);
    columns_to_rows(ArrayView2::from_shape((width, columns), &last).expect("its own shape"), &mut features);
    Ok(features)
}

/// Each head's mean of the values of `count` tokens, for as many queries at a time as a buffer has room for.
fn attention(gpu: &Gpu, split: &Buffer<f32>, [width, count, columns]: [usize; 3], output: &Buffer<f32>) -> Result<()> {
    let (heads, room) = (width / HEAD, MOST_SCORES.min(gpu.largest_buffer() as usize / size_of::<f32>()));
    let most = (room / (heads * count) / TILE * TILE).max(COLUMN_GROUP).min(columns);
    let buffer = gpu.scratch(heads * count * most)?;
    let [queries, keys, values] = [0, 1, 2].map(|part| Matrix::new(split, HEAD, columns).at(part * width, 0));
    for left in (0..columns).step_by(most) {
        let span = most.min(columns - left);
        let (scores, means) = (Matrix::new(&buffer, count, span), Matrix::new(output, HEAD, columns).at(0, left));
        matrix_product(gpu, [keys.transposed(), queries.at(0, left), scores], [heads, count, HEAD, span], Mode::Plain)?;
        softmax(gpu, &buffer, [heads, count, span])?;
        matrix_product(gpu, [values, scores, means], [heads, HEAD, count, span], Mode::Plain)?;
    }
    Ok(())
}
