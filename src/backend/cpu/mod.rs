//! The native backend. Work is split into chunks of a fixed size, so results do not depend on the number of threads.

pub(super) mod columns;
mod filters;
mod grid;
mod lanes;
mod layout;
mod link_arcs;
mod matrix;
mod mincut;
mod planes;
mod sample;
mod stencil;
pub(super) mod transformer;
mod unary;
mod window;

use std::ops::Range;

use super::{Backend, Cut, Links, Pick, Shape, Tally, Tilt, Tokens, Truth, Window};
use crate::Result;
use crate::factor::cardinality::{Potential, cardinality_differences};
use crate::factor::pascal::{Sides, Solution, refuse_nan};
use crate::model::plan::{Kernel, Plan};
use crate::model::{Backbone, Net, Pairwise};

/// The native backend: all cores, vector instructions chosen at run time, and an exact minimum cut.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Backend for Cpu {
    type Floats = Vec<f32>;
    type Labels = Vec<u8>;
    type Grid = mincut::Grid;
    type Transformer = Backbone;

    fn describe(&self) -> String {
        let threads = rayon::current_num_threads();
        format!("cpu ({threads} thread{})", if threads == 1 { "" } else { "s" })
    }

    fn arena_floats(&self) -> usize {
        // Small enough to stay in the last cache.
        8 << 20
    }

    fn zeros(&self, len: usize) -> Result<Vec<f32>> {
        Ok(vec![0.0; len])
    }

    fn upload(&self, values: &[f32]) -> Result<Vec<f32>> {
        Ok(values.to_vec())
    }

    fn download(&self, values: &Vec<f32>, len: usize) -> Result<Vec<f32>> {
        Ok(values[..len].to_vec())
    }

    fn upload_labels(&self, labels: &[u8]) -> Result<Vec<u8>> {
        Ok(labels.to_vec())
    }

    fn download_labels(&self, labels: &Vec<u8>) -> Result<Vec<u8>> {
        Ok(labels.clone())
    }

    fn filter(&self, plan: &Plan, planes: &[f32]) -> Result<Vec<f32>> {
        let mut arena = vec![0.0; plan.arena_len()];
        arena[..planes.len()].copy_from_slice(planes);
        for step in &plan.steps {
            let (done, target) = arena[..step.target.range().end].split_at_mut(step.target.offset);
            match step.kernel {
                Kernel::Interleave => planes::interleave(step, done, target),
                Kernel::Opponent => planes::opponent(plan.brightness, step, done, target),
                Kernel::Smooth => planes::smooth(step, done, target),
                Kernel::Reduce => planes::reduce(step, done, target),
                Kernel::Responses => filters::responses(step, done, target),
                Kernel::Lines => filters::lines(step, done, target),
                Kernel::Rays => filters::rays(step, done, target),
                Kernel::Layout => layout::layout(step, done, target),
            }
        }
        Ok(arena)
    }

    fn gather(&self, window: Window<'_, Self>, picks: &[Pick], table: &mut Vec<f32>) -> Result<()> {
        sample::gather(window, picks, table);
        Ok(())
    }

    fn score_table(&self, net: &Net, table: &Vec<f32>) -> Result<Vec<f32>> {
        Ok(unary::score_table(net, table))
    }

    fn score_window(&self, net: &Net, window: Window<'_, Self>, stride: usize, scores: &mut Vec<f32>) -> Result<()> {
        window::score_window(net, window, stride, scores);
        Ok(())
    }

    fn logistic_gradient(
        &self,
        net: &Net,
        table: &Vec<f32>,
        labels: &Vec<u8>,
        rows: Range<usize>,
        offset: f32,
    ) -> Result<Vec<f32>> {
        let table = &table[rows.start * net.inputs()..rows.end * net.inputs()];
        Ok(unary::logistic_gradient(net, table, &labels[rows], offset))
    }

    fn hinge_gradient(
        &self,
        net: &Net,
        windows: &[Window<'_, Self>],
        stride: usize,
        truth: &Truth<Self>,
        labels: &Vec<u8>,
    ) -> Result<Vec<f32>> {
        Ok(unary::hinge_gradient(net, windows, stride, &truth.labels, labels))
    }

    fn contrast(
        &self,
        window: Window<'_, Self>,
        stride: usize,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Vec<f32>,
    ) -> Result<()> {
        grid::contrast(window, stride, detach.map(|truth| &truth.labels[..]), contrasts);
        Ok(())
    }

    fn grid(&self, shape: Shape, contrasts: &Vec<f32>, pairwise: Pairwise) -> Result<mincut::Grid> {
        Ok(mincut::Grid::new(shape.width, &grid::edge_weights(contrasts, pairwise), pairwise.strength()))
    }

    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Self::Grid> {
        Ok(mincut::Grid::linked(shape.width, weights, links))
    }

    fn cut(&self, grid: &mut mincut::Grid, scores: &Vec<f32>) -> Result<Cut<Vec<u8>>> {
        Ok(Cut { labels: grid.cut(scores), gap: 0.0 })
    }

    fn mean_field(
        &self,
        shape: Shape,
        contrasts: &Vec<f32>,
        pairwise: Pairwise,
        scores: &Vec<f32>,
        start: &Vec<u8>,
    ) -> Result<Vec<f32>> {
        let weights = grid::edge_weights(contrasts, pairwise);
        Ok((0..super::MEAN_FIELD_ROUNDS).fold(grid::tilt(scores, start, super::CERTAIN), |odds, _| {
            grid::mean_field(shape, &weights, scores, &odds)
        }))
    }

    fn tally(
        &self,
        shape: Shape,
        scores: &Vec<f32>,
        contrasts: &Vec<f32>,
        truth: &Truth<Self>,
        labels: &Vec<u8>,
    ) -> Result<Tally> {
        Ok(grid::tally(shape, scores, contrasts, &truth.labels, labels))
    }

    fn tilt(&self, scores: &Vec<f32>, truth: &Truth<Self>, tilt: Tilt) -> Result<Vec<f32>> {
        Ok(grid::tilt(scores, &truth.labels, tilt))
    }

    fn add(&self, scores: &Vec<f32>, messages: &Vec<f32>) -> Result<Vec<f32>> {
        Ok(scores.iter().zip(messages).map(|(score, message)| score + message).collect())
    }

    fn pascal(&self, incoming: &Vec<f32>, truth: &Truth<Self>, scale: f32) -> Result<Vec<f32>> {
        let mut outgoing = vec![0.0; incoming.len()];
        Solution::new(incoming, &truth.labels, truth.sides(), scale).messages(&mut outgoing);
        Ok(outgoing)
    }

    fn pascal_labels(&self, incoming: &Vec<f32>, truth: &Truth<Self>, scale: f32) -> Result<Vec<u8>> {
        let mut labels = vec![0; incoming.len()];
        Solution::new(incoming, &truth.labels, truth.sides(), scale).labels(&mut labels);
        Ok(labels)
    }

    fn pascal_from_host(&self, incoming: &[f32], truth: &[u8], sides: Sides, outgoing: &mut [f32]) -> Result<()> {
        let solution = Solution::new(incoming, truth, sides, 1.0);
        if solution.saw_nan() {
            refuse_nan(incoming)?;
        }
        solution.messages(outgoing);
        Ok(())
    }

    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
        Ok(cardinality_differences(incoming, potential))
    }

    fn transformer(&self, backbone: &Backbone) -> Result<Backbone> {
        Ok(backbone.clone())
    }

    fn encode(&self, backbone: &Backbone, tokens: &Tokens) -> Result<Vec<f32>> {
        Ok(transformer::encode(backbone.weights(), tokens))
    }
}
