//! A perceptron's scores and gradients, on chunks of rows that stay in cache.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::Cpu;
use super::features::maps::each_tile;
use super::features::sample::sample;
use super::matrix::add_product;
use crate::backend::{Canvas, Layer, Perceptron, Rows, Window};

/// Rows that pass through the layers together.
const CHUNK: usize = 256;

/// For each chunk of rows, the output of each hidden layer.
pub struct Hidden(Vec<Vec<Array2<f32>>>);

/// A perceptron whose first layer has taken in the scaling of its inputs.
pub struct Folded<'a> {
    pub layers: &'a [Layer],
    pub weights: Vec<f32>,
    scaling: &'a [f32],
}

impl<'a> Folded<'a> {
    pub fn new(net: Perceptron<'a, Cpu>) -> Self {
        let mut folded = Self { layers: net.layers, weights: Vec::new(), scaling: net.scaling };
        let mut weights = net.weights.clone();
        folded.for_first_layer(&mut weights, |weight, bias, mean, scale| {
            *weight *= scale;
            *bias -= *weight * mean;
        });
        folded.weights = weights;
        folded
    }

    fn for_first_layer(&self, values: &mut [f32], visit: impl Fn(&mut f32, &mut f32, f32, f32)) {
        let first = self.layers[0];
        let (weights, biases) = values[..first.biases().end].split_at_mut(first.weights().end);
        let (means, scales) = self.scaling.split_at(first.inputs);
        for ((row, &mean), &scale) in weights.chunks_exact_mut(first.outputs).zip(means).zip(scales) {
            row.iter_mut().zip(&mut *biases).for_each(|(weight, bias)| visit(weight, bias, mean, scale));
        }
    }

    fn matrix(&self, layer: &Layer) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((layer.inputs, layer.outputs), &self.weights[layer.weights()]).expect("its own range")
    }

    fn as_rows<'t>(&self, table: &'t [f32]) -> ArrayView2<'t, f32> {
        let inputs = self.layers[0].inputs;
        ArrayView2::from_shape((table.len() / inputs, inputs), table).expect("whole rows")
    }

    /// The output of every layer. The last has a row of scores for each row of the table.
    fn forward(&self, table: &[f32]) -> Vec<Array2<f32>> {
        let (rows, mut outputs) = (self.as_rows(table), Vec::<Array2<f32>>::new());
        for (index, layer) in self.layers.iter().enumerate() {
            let biases = self.weights[layer.biases()].repeat(rows.nrows());
            let mut output = Array2::from_shape_vec((rows.nrows(), layer.outputs), biases).expect("whole rows");
            add_product(output.view_mut(), outputs.last().map_or(rows.view(), |last| last.view()), self.matrix(layer));
            if index + 1 < self.layers.len() {
                output.mapv_inplace(|value| value.max(0.0));
            }
            outputs.push(output);
        }
        outputs
    }

    /// The gradient of the folded weights, from the hidden layers' outputs and a row of slopes for each row.
    fn backward(&self, table: &[f32], mut hidden: Vec<Array2<f32>>, mut deltas: Array2<f32>) -> Vec<f32> {
        let (rows, mut gradient) = (self.as_rows(table), vec![0.0; self.weights.len()]);
        for layer in self.layers.iter().rev() {
            let input = hidden.pop();
            let weights = ArrayViewMut2::from_shape((layer.inputs, layer.outputs), &mut gradient[layer.weights()]);
            let seen = input.as_ref().map_or(rows.view(), |input| input.view());
            add_product(weights.expect("its own range"), seen.t(), deltas.view());
            ArrayViewMut1::from(&mut gradient[layer.biases()]).assign(&deltas.sum_axis(Axis(0)));
            if let Some(input) = input {
                let later = std::mem::replace(&mut deltas, Array2::zeros(input.dim()));
                add_product(deltas.view_mut(), later.view(), self.matrix(layer).t());
                deltas.zip_mut_with(&input, |delta, &active| *delta = if active > 0.0 { *delta } else { 0.0 });
            }
        }
        gradient
    }

    /// Adds gradients of the folded weights to that of the plain ones: in their order, whichever threads made them.
    fn add_gradients(&self, parts: Vec<Vec<f32>>, gradient: &mut [f32]) {
        let mut parts = parts.into_iter();
        let Some(mut total) = parts.next() else { return };
        parts.for_each(|part| ArrayViewMut1::from(&mut total).scaled_add(1.0, &ArrayView1::from(&part)));
        self.for_first_layer(&mut total, |weight, bias, mean, scale| *weight = (*weight - *bias * mean) * scale);
        ArrayViewMut1::from(gradient).scaled_add(1.0, &ArrayView1::from(&total));
    }
}

fn chunks<'a>(net: Perceptron<'_, Cpu>, rows: &Rows<'a, Cpu>) -> impl IndexedParallelIterator<Item = &'a [f32]> {
    rows.table[rows.range.start * net.inputs()..rows.range.end * net.inputs()].par_chunks(CHUNK * net.inputs())
}

pub fn forward_rows(net: Perceptron<'_, Cpu>, rows: &Rows<'_, Cpu>) -> (Vec<f32>, Hidden) {
    let folded = Folded::new(net);
    let mut outputs: Vec<_> = chunks(net, rows).map(|table| folded.forward(table)).collect();
    let last: Vec<_> = outputs.iter_mut().filter_map(Vec::pop).collect();
    let planes = (0..net.outputs()).flat_map(|plane| last.iter().flat_map(move |scores| scores.column(plane)));
    (planes.copied().collect(), Hidden(outputs))
}

pub fn backward_rows(
    net: Perceptron<'_, Cpu>,
    rows: &Rows<'_, Cpu>,
    hidden: Hidden,
    slopes: &[f32],
    gradient: &mut [f32],
) {
    let folded = Folded::new(net);
    let parts = chunks(net, rows).zip(hidden.0).enumerate().map(|(chunk, (table, hidden))| {
        let slope = |(row, plane): (usize, usize)| slopes[plane * rows.range.len() + chunk * CHUNK + row];
        folded.backward(table, hidden, Array2::from_shape_fn((table.len() / net.inputs(), net.outputs()), slope))
    });
    folded.add_gradients(parts.collect(), gradient);
}

/// Only the pixels that have a slope are sampled.
pub fn backward_canvas(net: Perceptron<'_, Cpu>, canvas: &Canvas<'_, Cpu>, slopes: &[f32], gradient: &mut [f32]) {
    let (folded, stride) = (Folded::new(net), canvas.shape.width);
    let planes: Vec<&[f32]> = slopes.chunks(canvas.shape.pixels()).collect();
    let of_window = |window: &Window<'_, Cpu>| {
        let pixels = window.place().pixels(stride).filter(|&pixel| planes.iter().any(|plane| plane[pixel] != 0.0));
        let pixels: Vec<usize> = pixels.collect();
        let of_chunk = |maps: &[f32], pixels: &[usize]| {
            let mut table = vec![0.0; pixels.len() * net.inputs()];
            sample(window, maps, stride, pixels.iter().copied().zip(table.chunks_mut(net.inputs())));
            let mut hidden = folded.forward(&table);
            hidden.pop();
            let deltas = Array2::from_shape_fn((pixels.len(), planes.len()), |(row, plane)| planes[plane][pixels[row]]);
            folded.backward(&table, hidden, deltas)
        };
        window
            .features
            .with_maps(|maps| pixels.par_chunks(CHUNK).map(|pixels| of_chunk(maps, pixels)).collect::<Vec<_>>())
    };
    let parts: Vec<Vec<Vec<f32>>> = each_tile(&canvas.windows).map(of_window).collect();
    folded.add_gradients(parts.into_iter().flatten().collect(), gradient);
}
