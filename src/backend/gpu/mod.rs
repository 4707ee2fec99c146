//! The wgpu backend: the host's side of each kernel.

mod cardinality;
pub(super) mod columns;
mod cut;
mod grid;
mod link_flows;
pub(super) mod pascal;
mod shaders;
mod transformer;
mod unary;

use std::ops::Range;

use super::{Backend, Cut, Links, Pick, Shape, Tally, Tilt, Tokens, Truth, Window};
use crate::Result;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::{Sides, refuse_nan};
use crate::gpu::{Buffer, Gpu, Shader};
use crate::model::backbone::Weights;
use crate::model::plan::{Kernel, Plan, Region};
use crate::model::{Backbone, Net, Pairwise};

/// Several arenas exist at once, and must fit a small card.
const MOST_ARENA_FLOATS: usize = 1 << 25;

/// Every shader in the crate.
pub fn all_shaders() -> Vec<Shader> {
    [crate::gpu::SHADERS, shaders::SHADERS].concat()
}

/// `Region` in `shaders/include/arena.wgsl`, padded as a uniform struct is.
fn region_words(region: Region) -> [u32; 8] {
    [region.offset, region.width, region.height, region.planes, region.depth, 0, 0, 0].map(|word| word as u32)
}

impl Backend for Gpu {
    type Floats = Buffer<f32>;
    type Labels = Buffer<u32>;
    type Grid = cut::Grid;
    type Transformer = Weights<Buffer<f32>>;

    fn describe(&self) -> String {
        format!("gpu ({})", self.adapter())
    }

    fn arena_floats(&self) -> usize {
        (self.largest_buffer() as usize / size_of::<f32>()).min(MOST_ARENA_FLOATS)
    }

    fn zeros(&self, len: usize) -> Result<Buffer<f32>> {
        self.buffer(len)
    }

    fn upload(&self, values: &[f32]) -> Result<Buffer<f32>> {
        self.buffer_of(values)
    }

    fn download(&self, values: &Buffer<f32>, len: usize) -> Result<Vec<f32>> {
        self.read_range(values, 0..len)
    }

    fn upload_labels(&self, labels: &[u8]) -> Result<Buffer<u32>> {
        let (bytes, words, count) = (self.buffer_of(labels)?, self.scratch(labels.len())?, labels.len().div_ceil(4));
        self.run(shaders::UNPACK_LABELS, &[count as u32], &[bytes.bind(), words.bind()], count).map(|()| words)
    }

    fn download_labels(&self, labels: &Buffer<u32>) -> Result<Vec<u8>> {
        Ok(self.read(labels)?.into_iter().map(|label| label as u8).collect())
    }

    fn filter(&self, plan: &Plan, planes: &[f32]) -> Result<Buffer<f32>> {
        let arena = self.buffer_starting(planes, plan.arena_len())?;
        for step in &plan.steps {
            let (cells, floats) = (step.target.pixels(), step.target.range().len());
            let (shader, threads) = match step.kernel {
                Kernel::Interleave => (shaders::INTERLEAVE, cells),
                Kernel::Opponent => (shaders::OPPONENT, cells),
                Kernel::Smooth => (shaders::SMOOTH, floats),
                Kernel::Reduce => (shaders::REDUCE, floats),
                Kernel::Responses => (shaders::RESPONSES, cells),
                Kernel::Lines => (shaders::LINES, cells),
                Kernel::Rays => (shaders::RAYS, cells),
                Kernel::Layout => (shaders::LAYOUT, cells),
            };
            let regions = [step.source, step.smooth, step.target].map(region_words);
            let place =
                [step.target.corner, [step.frame.width, step.frame.height]].map(|pair| pair.map(|word| word as u32));
            self.run(
                shader,
                &[regions.as_flattened(), place.as_flattened(), &plan.brightness.map(f32::to_bits)].concat(),
                &[arena.bind()],
                threads,
            )?;
        }
        Ok(arena)
    }

    fn gather(&self, window: Window<'_, Self>, picks: &[Pick], table: &mut Buffer<f32>) -> Result<()> {
        unary::gather(self, window, window.rect.width, &self.buffer_of(picks)?, picks.len(), table)
    }

    fn score_table(&self, net: &Net, table: &Buffer<f32>) -> Result<Buffer<f32>> {
        unary::score_table(self, net, table)
    }

    fn score_window(&self, net: &Net, window: Window<'_, Self>, stride: usize, scores: &mut Buffer<f32>) -> Result<()> {
        unary::score_window(self, net, window, stride, scores)
    }

    fn logistic_gradient(
        &self,
        net: &Net,
        table: &Buffer<f32>,
        labels: &Buffer<u32>,
        rows: Range<usize>,
        offset: f32,
    ) -> Result<Vec<f32>> {
        unary::logistic_gradient(self, net, table, labels, rows, offset)
    }

    fn hinge_gradient(
        &self,
        net: &Net,
        windows: &[Window<'_, Self>],
        stride: usize,
        truth: &Truth<Self>,
        labels: &Buffer<u32>,
    ) -> Result<Vec<f32>> {
        unary::hinge_gradient(self, net, windows, stride, &truth.labels, labels)
    }

    fn contrast(
        &self,
        window: Window<'_, Self>,
        stride: usize,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Buffer<f32>,
    ) -> Result<()> {
        grid::contrast(self, window, stride, detach.map(|truth| &truth.labels), contrasts)
    }

    fn grid(&self, shape: Shape, contrasts: &Buffer<f32>, pairwise: Pairwise) -> Result<cut::Grid> {
        cut::Grid::new(self, shape, contrasts, pairwise)
    }

    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Self::Grid> {
        cut::Grid::linked(self, shape, weights, links)
    }

    fn cut(&self, grid: &mut cut::Grid, scores: &Buffer<f32>) -> Result<Cut<Buffer<u32>>> {
        grid.cut(self, scores, cut::TOLERANCE)
    }

    fn cut_closely(&self, grid: &mut cut::Grid, scores: &Buffer<f32>) -> Result<Cut<Buffer<u32>>> {
        grid.cut(self, scores, cut::CLOSE_TOLERANCE)
    }

    fn mean_field(
        &self,
        shape: Shape,
        contrasts: &Buffer<f32>,
        pairwise: Pairwise,
        scores: &Buffer<f32>,
        start: &Buffer<u32>,
    ) -> Result<Buffer<f32>> {
        grid::mean_field(self, shape, &grid::edge_weights(self, contrasts, pairwise)?, scores, start)
    }

    fn tally(
        &self,
        shape: Shape,
        scores: &Buffer<f32>,
        contrasts: &Buffer<f32>,
        truth: &Truth<Self>,
        labels: &Buffer<u32>,
    ) -> Result<Tally> {
        let buffers = [scores.bind(), contrasts.bind(), truth.labels.bind(), labels.bind()];
        let [missed, spurious, unary, _, edges @ ..] =
            grid::sum_over_pixels::<8>(self, shaders::TALLY, shape, &buffers)?;
        Ok(Tally { missed: missed as u64, spurious: spurious as u64, unary, edges })
    }

    fn tilt(&self, scores: &Buffer<f32>, truth: &Truth<Self>, tilt: Tilt) -> Result<Buffer<f32>> {
        grid::tilt(self, scores, &truth.labels, tilt)
    }

    fn add(&self, scores: &Buffer<f32>, messages: &Buffer<f32>) -> Result<Buffer<f32>> {
        let sums = self.scratch(scores.len())?;
        self.run(shaders::ADD, &[scores.len() as u32], &[scores.bind(), messages.bind(), sums.bind()], scores.len())?;
        Ok(sums)
    }

    fn pascal(&self, incoming: &Buffer<f32>, truth: &Truth<Self>, scale: f32) -> Result<Buffer<f32>> {
        pascal::Factor::new(self, incoming, truth, scale).messages()
    }

    fn pascal_labels(&self, incoming: &Buffer<f32>, truth: &Truth<Self>, scale: f32) -> Result<Buffer<u32>> {
        pascal::Factor::new(self, incoming, truth, scale).labels()
    }

    fn pascal_from_host(&self, incoming: &[f32], truth: &[u8], sides: Sides, outgoing: &mut [f32]) -> Result<()> {
        refuse_nan(incoming)?;
        pascal::Resident::new(self, incoming, truth, sides)?.messages_into(outgoing)
    }

    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
        cardinality::cardinality_differences(self, incoming, potential)
    }

    fn transformer(&self, backbone: &Backbone) -> Result<Self::Transformer> {
        backbone.weights().try_map(|values| self.buffer_of(values))
    }

    fn encode(&self, weights: &Self::Transformer, tokens: &Tokens) -> Result<Vec<f32>> {
        transformer::encode(self, weights, tokens)
    }
}
