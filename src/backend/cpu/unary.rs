//! The net's scores and gradients, on chunks of pixels that stay in cache.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::Cpu;
use super::matrix::add_product;
use super::sample::sample;
use crate::backend::Window;
use crate::data::VOID;
use crate::model::{Layer, Net};

/// Pixels that pass through the net together.
const CHUNK: usize = 256;

fn as_rows<'a>(net: &Net, table: &'a [f32]) -> ArrayView2<'a, f32> {
    ArrayView2::from_shape((table.len() / net.inputs(), net.inputs()), table).expect("whole rows")
}

fn dense_layer(net: &Net, layer: &Layer, input: ArrayView2<'_, f32>) -> Array2<f32> {
    let biases = net.parameters()[layer.biases()].repeat(input.nrows());
    let mut output = Array2::from_shape_vec((input.nrows(), layer.outputs), biases).expect("whole rows");
    add_product(output.view_mut(), input, net.weights(layer));
    if layer.outputs > 1 {
        output.mapv_inplace(|value| value.max(0.0));
    }
    output
}

/// The output of every layer. The last is the column of scores.
fn forward(net: &Net, rows: ArrayView2<'_, f32>) -> Vec<Array2<f32>> {
    let mut outputs: Vec<Array2<f32>> = Vec::new();
    for layer in net.layers() {
        let output = dense_layer(net, layer, outputs.last().map_or(rows.view(), |output| output.view()));
        outputs.push(output);
    }
    outputs
}

fn scores(net: &Net, table: &[f32]) -> Vec<f32> {
    forward(net, as_rows(net, table)).pop().expect("a last layer").into_raw_vec_and_offset().0
}

fn weight_gradient(layer: &Layer, input: ArrayView2<'_, f32>, deltas: &Array2<f32>, gradient: &mut [f32]) {
    let weights = ArrayViewMut2::from_shape((layer.inputs, layer.outputs), &mut gradient[layer.weights()])
        .expect("the layer's own range");
    add_product(weights, input.t(), deltas.view());
    ArrayViewMut1::from(&mut gradient[layer.biases()]).assign(&deltas.sum_axis(Axis(0)));
}

/// The gradient of a sum over rows, given each term's derivative as a function of the row and its score.
fn backward(net: &Net, table: &[f32], delta: impl Fn(usize, f32) -> f32) -> Vec<f32> {
    let rows = as_rows(net, table);
    let mut outputs = forward(net, rows);
    let mut deltas = outputs.pop().expect("a last layer");
    deltas.iter_mut().enumerate().for_each(|(row, score)| *score = delta(row, *score));
    let mut gradient = vec![0.0; net.parameters().len()];
    for layer in net.layers().iter().rev() {
        let input = outputs.pop();
        weight_gradient(layer, input.as_ref().map_or(rows.view(), |output| output.view()), &deltas, &mut gradient);
        if let Some(input) = input {
            let later = std::mem::replace(&mut deltas, Array2::zeros(input.dim()));
            add_product(deltas.view_mut(), later.view(), net.weights(layer).t());
            deltas.zip_mut_with(&input, |delta, &active| *delta = if active > 0.0 { *delta } else { 0.0 });
        }
    }
    gradient
}

/// Adds gradients in their order, whichever threads made them.
fn sum_in_order(net: &Net, parts: impl IndexedParallelIterator<Item = Vec<f32>>) -> Vec<f32> {
    let mut total = vec![0.0; net.parameters().len()];
    for part in parts.collect::<Vec<_>>() {
        ArrayViewMut1::from(&mut total).scaled_add(1.0, &ArrayView1::from(&part));
    }
    total
}

pub fn score_table(net: &Net, table: &[f32]) -> Vec<f32> {
    table.par_chunks(CHUNK * net.inputs()).flat_map_iter(|rows| scores(net, rows)).collect()
}

pub fn logistic_gradient(net: &Net, table: &[f32], labels: &[u8], offset: f32) -> Vec<f32> {
    let chunks = table.par_chunks(CHUNK / 2 * net.inputs()).zip(labels.par_chunks(CHUNK / 2));
    let logistic_delta = |label: u8, score: f32| 1.0 / (1.0 + (-score - offset).exp()) - f32::from(label);
    sum_in_order(net, chunks.map(|(rows, labels)| backward(net, rows, |row, score| logistic_delta(labels[row], score))))
}

/// Only the pixels on which the labelling errs contribute, so only they are sampled.
pub fn hinge_gradient(net: &Net, windows: &[Window<'_, Cpu>], stride: usize, truth: &[u8], labels: &[u8]) -> Vec<f32> {
    let mut chunks = Vec::new();
    for window in windows {
        let pixels = window.top * stride..(window.top + window.rect.height) * stride;
        let errors: Vec<usize> =
            pixels.filter(|&pixel| truth[pixel] != VOID && truth[pixel] != labels[pixel]).collect();
        chunks.extend(errors.chunks(CHUNK).map(|errors| (window, errors.to_vec())));
    }
    let parts = chunks.par_iter().map_init(
        || vec![0.0; CHUNK * net.inputs()],
        |table, (window, errors)| {
            let pixels: Vec<_> = errors
                .iter()
                .map(|pixel| (window.rect.x + pixel % stride, window.rect.y + pixel / stride - window.top))
                .collect();
            let table = &mut table[..pixels.len() * net.inputs()];
            sample(window.features, &pixels, table);
            backward(net, table, |row, _| f32::from(labels[errors[row]]) * 2.0 - 1.0)
        },
    );
    sum_in_order(net, parts)
}
