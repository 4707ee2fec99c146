//! Each operation, as a call of its kernel.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::features::{maps, sample};
use super::tokens::Tokens;
use super::{Cpu, grid, learning, mincut, perceptron, window};
use crate::backend::arrays::Sealed;
use crate::backend::crf::{CERTAIN, MEAN_FIELD_ROUNDS};
use crate::backend::params::AdamStep;
use crate::backend::{
    Activation, Affine, Arrays, Backend, Canvas, ClassScores, Comparison, Effort, Features, LabelBias, Links, Pairwise,
    Params, Perceptron, Pick, Rows, Shape, Tally, Truth,
};
use crate::data::LabelCounts;
use crate::factor::cardinality::{Potential, cardinality_differences};
use crate::factor::pascal::{Solution, refuse_nan};
use crate::{Pending, Result, profile};

/// Runs a kernel under its name in the profile. None can fail.
fn timed<T>(name: &'static str, kernel: impl FnOnce() -> T) -> Result<T> {
    let _kernel = profile::kernel(name);
    Ok(kernel())
}

impl Sealed for Cpu {}

impl Arrays for Cpu {
    type Floats = Vec<f32>;
    type Labels = Vec<u8>;
    type Constants = Arc<Vec<f32>>;
    type Maps = maps::Maps;
    type Hidden = perceptron::Hidden;
    type Tokens = Tokens;
    type Grid = mincut::Grid;

    fn filled(&self, value: f32, len: usize) -> Result<Vec<f32>> {
        Ok(vec![value; len])
    }

    fn upload(&self, values: &[f32]) -> Result<Vec<f32>> {
        Ok(values.to_vec())
    }

    fn upload_labels(&self, labels: &[u8]) -> Result<Vec<u8>> {
        Ok(labels.to_vec())
    }

    fn constants(&self, values: Arc<Vec<f32>>) -> Result<Arc<Vec<f32>>> {
        Ok(values)
    }

    fn fetch(&self, values: &Vec<f32>, len: usize) -> Result<Pending<'_, Vec<f32>>> {
        Ok(Pending::ready(values[..len].to_vec()))
    }

    fn fetch_labels(&self, labels: &Vec<u8>) -> Result<Pending<'_, Vec<u8>>> {
        Ok(Pending::ready(labels.clone()))
    }

    fn add(&self, first: &Vec<f32>, second: &Vec<f32>) -> Result<Vec<f32>> {
        timed("add", || first.iter().zip(second).map(|(first, second)| first + second).collect())
    }

    fn rescale(&self, values: &Vec<f32>, shift: f32, factor: f32) -> Result<Vec<f32>> {
        timed("rescale", || values.iter().map(|value| (value + shift) * factor).collect())
    }
}

impl Backend for Cpu {
    fn describe(&self) -> String {
        let threads = rayon::current_num_threads();
        format!("cpu ({threads} thread{})", if threads == 1 { "" } else { "s" })
    }

    fn arena_floats(&self) -> usize {
        // Small enough to stay in the last cache.
        8 << 20
    }

    fn cut_pixels(&self) -> usize {
        // One image is cut by one thread, so a larger one is better cut in tiles.
        1 << 19
    }

    fn submit(&self) -> Result<()> {
        Ok(())
    }

    fn keep(&self, tiles: &mut [Features<Self>]) -> Result<()> {
        timed("keep", || maps::each_tile(tiles).for_each(Features::keep))
    }

    fn gather(&self, canvas: &Canvas<'_, Self>, picks: &[Pick], table: &mut Vec<f32>) -> Result<()> {
        timed("gather", || sample::gather(canvas, picks, table))
    }

    fn forward_rows(&self, net: Perceptron<'_, Self>, rows: &Rows<'_, Self>) -> Result<(Vec<f32>, Self::Hidden)> {
        timed("forward_rows", || perceptron::forward_rows(net, rows))
    }

    fn backward_rows(
        &self,
        net: Perceptron<'_, Self>,
        rows: &Rows<'_, Self>,
        hidden: Self::Hidden,
        slopes: &Vec<f32>,
        gradient: &mut Vec<f32>,
    ) -> Result<()> {
        timed("backward_rows", || perceptron::backward_rows(net, rows, hidden, slopes, gradient))
    }

    fn forward_canvas(&self, net: Perceptron<'_, Self>, canvas: &Canvas<'_, Self>) -> Result<Vec<f32>> {
        timed("forward_canvas", || window::forward_canvas(net, canvas))
    }

    fn backward_canvas(
        &self,
        net: Perceptron<'_, Self>,
        canvas: &Canvas<'_, Self>,
        slopes: &Vec<f32>,
        gradient: &mut Vec<f32>,
    ) -> Result<()> {
        timed("backward_canvas", || perceptron::backward_canvas(net, canvas, slopes, gradient))
    }

    fn log_loss_slopes(&self, scores: &Vec<f32>, labels: &Vec<u8>, first: usize, offset: f32) -> Result<Vec<f32>> {
        timed("log_loss_slopes", || learning::log_loss_slopes(scores, &labels[first..], offset))
    }

    fn error_slopes(&self, truth: &Truth<Self>, labels: &Vec<u8>) -> Result<Vec<f32>> {
        timed("error_slopes", || learning::error_slopes(&truth.labels, labels))
    }

    fn softmax_slopes(
        &self,
        scores: &Vec<f32>,
        labels: &Vec<u8>,
        first: usize,
        offsets: &Vec<f32>,
    ) -> Result<Vec<f32>> {
        timed("softmax_slopes", || learning::softmax_slopes(scores, &labels[first..], offsets))
    }

    fn class_margins(&self, scores: ClassScores<'_, Self>) -> Result<Vec<f32>> {
        timed("class_margins", || learning::class_margins(scores))
    }

    fn add_margin_slopes(
        &self,
        scores: ClassScores<'_, Self>,
        margin_slopes: &Vec<f32>,
        weight: f32,
        slopes: &mut Vec<f32>,
    ) -> Result<()> {
        timed("margin_slopes", || learning::add_margin_slopes(scores, margin_slopes, weight, slopes))
    }

    fn adam(&self, params: &mut Params<Self>, step: AdamStep) -> Result<()> {
        timed("adam", || learning::adam(params, step))
    }

    fn upload_tokens(&self, values: &[f32], width: usize) -> Result<Tokens> {
        timed("transpose", || Tokens::new(values, width))
    }

    fn download_tokens(&self, tokens: &Tokens) -> Result<Vec<f32>> {
        timed("transpose", || tokens.to_rows())
    }

    fn affine(&self, map: &Affine<Self::Constants>, tokens: &Tokens, then: Activation) -> Result<Tokens> {
        timed("affine", || tokens.affine(map, then))
    }

    fn add_affine(&self, map: &Affine<Self::Constants>, tokens: &Tokens, sums: &mut Tokens) -> Result<()> {
        timed("affine", || sums.add_affine(map, tokens))
    }

    fn layer_norm(&self, norm: &Self::Constants, tokens: &Tokens) -> Result<Tokens> {
        timed("layer_norm", || tokens.layer_norm(norm))
    }

    fn attention(&self, split: &Tokens) -> Result<Tokens> {
        timed("attention", || split.attention())
    }

    fn contrast(
        &self,
        canvas: &Canvas<'_, Self>,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Vec<f32>,
    ) -> Result<()> {
        timed("contrast", || grid::contrast(canvas, detach.map(|truth| &truth.labels[..]), contrasts))
    }

    fn learned_grid(&self, shape: Shape, contrasts: &Vec<f32>, pairwise: &Vec<f32>) -> Result<mincut::Grid> {
        let pairwise = Pairwise::projected(std::array::from_fn(|term| pairwise[term]));
        timed("edge_weights", || {
            mincut::Grid::new(shape.width, &pairwise.weigh(contrasts.clone()), pairwise.strength())
        })
    }

    fn weighted_grid(&self, shape: Shape, weights: &[f32], heaviest: f32) -> Result<mincut::Grid> {
        timed("edge_weights", || mincut::Grid::new(shape.width, weights, heaviest))
    }

    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Self::Grid> {
        timed("edge_weights", || mincut::Grid::linked(shape.width, weights, links))
    }

    fn rows_apart(&self, height: usize) -> usize {
        height
    }

    fn start_cut(&self, grid: &mut mincut::Grid, scores: &Vec<f32>, effort: Effort) -> Result<Vec<u8>> {
        timed("cut", || grid.cut(scores, effort))
    }

    fn finish_cut(&self, _: &mut mincut::Grid, _: &Vec<f32>) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn gap(&self, grid: &mincut::Grid, _: Range<usize>) -> f64 {
        if grid.is_unfinished() { f64::INFINITY } else { 0.0 }
    }

    fn mean_field(
        &self,
        shape: Shape,
        contrasts: &Vec<f32>,
        pairwise: Pairwise,
        scores: &Vec<f32>,
        start: &Vec<u8>,
    ) -> Result<Vec<f32>> {
        timed("mean_field", || {
            let weights = pairwise.weigh(contrasts.clone());
            let round = |odds: Vec<f32>, _| grid::mean_field(shape, &weights, scores, &odds);
            (0..MEAN_FIELD_ROUNDS).fold(grid::add_label_bias(scores, start, CERTAIN), round)
        })
    }

    fn fetch_tally(
        &self,
        comparison: Comparison<'_, Self>,
        gradient: Option<&mut Vec<f32>>,
    ) -> Result<Pending<'_, Tally>> {
        let tally = timed("tally", || grid::tally(&comparison))?;
        gradient.into_iter().flatten().zip(tally.edges).for_each(|(slope, sum)| *slope -= sum as f32);
        Ok(Pending::ready(tally))
    }

    fn add_label_bias(&self, scores: &Vec<f32>, truth: &Truth<Self>, bias: LabelBias) -> Result<Vec<f32>> {
        timed("label_bias", || grid::add_label_bias(scores, &truth.labels, bias))
    }

    fn pascal(&self, incoming: &Vec<f32>, truth: &Truth<Self>, scale: f32) -> Result<Vec<f32>> {
        let mut outgoing = vec![0.0; incoming.len()];
        timed("pascal", || Solution::new(incoming, &truth.labels, truth.counts(), scale).messages(&mut outgoing))?;
        Ok(outgoing)
    }

    fn pascal_labels(&self, incoming: &Vec<f32>, truth: &Truth<Self>, scale: f32) -> Result<Vec<u8>> {
        let mut labels = vec![0; incoming.len()];
        timed("pascal", || Solution::new(incoming, &truth.labels, truth.counts(), scale).labels(&mut labels))?;
        Ok(labels)
    }

    fn pascal_from_host(
        &self,
        incoming: &[f32],
        truth: &[u8],
        counts: LabelCounts,
        outgoing: &mut [f32],
    ) -> Result<()> {
        let solution = timed("pascal", || Solution::new(incoming, truth, counts, 1.0))?;
        if solution.saw_nan() {
            refuse_nan(incoming)?;
        }
        timed("pascal_answers", || solution.messages(outgoing))
    }

    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
        timed("cardinality", || cardinality_differences(incoming, potential))
    }
}
