//! The wgpu backend: the host's side of each kernel.

mod arena;
mod cardinality;
mod classes;
mod cut;
mod grid;
mod linked_cut;
mod marks;
pub(super) mod pascal;
mod perceptron;
mod shaders;
mod tokens;
mod views;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use self::perceptron::{Picks, TableRows, canvas_shaders};
use self::tokens::{Finish, NARROW_AFFINE, Tokens};
use super::arrays::Sealed;
use super::canvas::picks_beside;
use super::params::AdamStep;
use super::{
    Activation, Affine, Arrays, Backend, Canvas, ClassScores, Comparison, EDGE_TERMS, Effort, Features, Job, LabelBias,
    Layer, Links, Pairwise, Params, Perceptron, Pick, Rows, Shape, Tally, Truth, Window,
};
use crate::data::LabelCounts;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::refuse_nan;
use crate::gpu::{Buffer, Gpu, Length, Shader, Work};
use crate::{Pending, Result};

pub(crate) use pascal::Resident;

/// The MiB of an arena. Several exist at once, and must fit a small card or share the memory of the host.
const DISCRETE_ARENA_MIB: u32 = 512;
const SHARED_ARENA_MIB: u32 = 128;

/// How the paths of the kernels begin that prediction calls, and those that only a backbone does.
const PREDICTION_SHADERS: &[&str] = &[
    "primitives/marker",
    "primitives/fill",
    "filters/",
    "nn/project",
    "nn/score_pixels",
    "crf/contrast",
    "crf/edge_weights",
    "crf/cut_",
];
const BACKBONE_SHADERS: &[&str] = &["primitives/transpose", "nn/affine", "nn/attention", "nn/layer_norm"];

/// Every shader in the crate, in each variant that the usual models need.
pub fn all_shaders() -> Vec<Shader> {
    let on_canvas = canvas_shaders(&Layer::chain(16, &[32], 1));
    let sized = |shader: &Shader| on_canvas.into_iter().find(|sized| sized.name == shader.name).unwrap_or(*shader);
    crate::gpu::SHADERS.iter().chain(shaders::SHADERS).map(sized).chain([NARROW_AFFINE]).collect()
}

/// Those that a job is likely to call. Any other is compiled when it is first called.
pub fn shaders_for(job: Job) -> Vec<Shader> {
    let is_in = |shader: &Shader, paths: &[&str]| paths.iter().any(|path| shader.name.starts_with(path));
    let is_needed = |shader: &Shader| match job {
        Job::Messages | Job::Bench => false,
        _ if is_in(shader, BACKBONE_SHADERS) => job.has_backbone(),
        _ => job.learns() || is_in(shader, PREDICTION_SHADERS),
    };
    all_shaders().into_iter().filter(is_needed).collect()
}

/// Edge weights and a flow.
pub enum Grid {
    Tiled(cut::TiledGrid),
    Linked(linked_cut::LinkedGrid),
}

/// `Parameters` in `shaders/primitives/rescale.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Rescaling {
    shift: f32,
    factor: f32,
}

/// `Parameters` in `shaders/nn/log_loss_slopes.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LogLoss {
    first_row: u32,
    offset: f32,
}

fn table_rows<'a>(rows: &Rows<'a, Gpu>) -> TableRows<'a> {
    TableRows { table: rows.table, first: rows.range.start, length: Length::exactly(rows.range.len()) }
}

impl Sealed for Gpu {}

impl Arrays for Gpu {
    type Floats = Buffer<f32>;
    type Labels = Buffer<u8>;
    type Constants = Buffer<f32>;
    type Maps = arena::Maps;
    type Hidden = Buffer<f32>;
    type Tokens = Tokens;
    type Grid = Grid;

    fn filled(&self, value: f32, len: usize) -> Result<Buffer<f32>> {
        self.repeated(value, len)
    }

    fn upload(&self, values: &[f32]) -> Result<Buffer<f32>> {
        self.buffer_of(values)
    }

    fn upload_labels(&self, labels: &[u8]) -> Result<Buffer<u8>> {
        self.buffer_of(labels)
    }

    fn constants(&self, values: Arc<Vec<f32>>) -> Result<Buffer<f32>> {
        self.buffer_of(&values)
    }

    fn fetch(&self, values: &Buffer<f32>, len: usize) -> Result<Pending<'_, Vec<f32>>> {
        Gpu::fetch(self, values, 0..len)
    }

    fn fetch_labels(&self, labels: &Buffer<u8>) -> Result<Pending<'_, Vec<u8>>> {
        Gpu::fetch(self, labels, 0..labels.len())
    }

    fn add(&self, first: &Buffer<f32>, second: &Buffer<f32>) -> Result<Buffer<f32>> {
        let sums = self.scratch(first.len())?;
        self.run(shaders::ADD, (), &[first, second, &sums], Work::each(sums.fours(), 48)).map(|()| sums)
    }

    fn rescale(&self, values: &Buffer<f32>, shift: f32, factor: f32) -> Result<Buffer<f32>> {
        let (rescaled, work) = (self.scratch(values.len())?, Work::each(values.fours(), 32));
        self.run(shaders::RESCALE, Rescaling { shift, factor }, &[values, &rescaled], work).map(|()| rescaled)
    }
}

impl Backend for Gpu {
    fn describe(&self) -> String {
        format!("gpu ({})", self.adapter())
    }

    fn arena_floats(&self) -> usize {
        let mib = match self.tuning().arena_mib {
            0 if self.adapter().is_discrete() => DISCRETE_ARENA_MIB,
            0 => SHARED_ARENA_MIB,
            mib => mib,
        };
        (u64::from(mib) << 20).min(self.largest_buffer()) as usize / size_of::<f32>()
    }

    fn cut_pixels(&self) -> usize {
        // A cut takes 45 bytes a pixel, in buffers of at most 8.
        self.arena_floats() / 4
    }

    fn submit(&self) -> Result<()> {
        Gpu::submit(self)
    }

    fn keep(&self, tiles: &mut [Features<Self>]) -> Result<()> {
        arena::keep(self, tiles)
    }

    fn gather(&self, canvas: &Canvas<'_, Self>, picks: &[Pick], table: &mut Buffer<f32>) -> Result<()> {
        let (list, length, stride) = (&self.buffer_of(picks)?, &Length::exactly(picks.len()), canvas.shape.width);
        let count = |window: &Window<'_, Self>| picks_beside(picks, window.place(), stride).len();
        Picks { list, length, stride }.gather(self, &canvas.windows, count, table)
    }

    fn forward_rows(&self, net: Perceptron<'_, Self>, rows: &Rows<'_, Self>) -> Result<(Buffer<f32>, Buffer<f32>)> {
        table_rows(rows).forward(self, net)
    }

    fn backward_rows(
        &self,
        net: Perceptron<'_, Self>,
        rows: &Rows<'_, Self>,
        hidden: Buffer<f32>,
        slopes: &Buffer<f32>,
        gradient: &mut Buffer<f32>,
    ) -> Result<()> {
        table_rows(rows).backward(self, net, &hidden, slopes, gradient)
    }

    fn forward_canvas(&self, net: Perceptron<'_, Self>, canvas: &Canvas<'_, Self>) -> Result<Buffer<f32>> {
        perceptron::forward_canvas(self, net, canvas)
    }

    fn backward_canvas(
        &self,
        net: Perceptron<'_, Self>,
        canvas: &Canvas<'_, Self>,
        slopes: &Buffer<f32>,
        gradient: &mut Buffer<f32>,
    ) -> Result<()> {
        perceptron::backward_canvas(self, net, canvas, slopes, gradient)
    }

    fn log_loss_slopes(
        &self,
        scores: &Buffer<f32>,
        labels: &Buffer<u8>,
        first: usize,
        offset: f32,
    ) -> Result<Buffer<f32>> {
        let (slopes, parameters) = (self.scratch(scores.len())?, LogLoss { first_row: first as u32, offset });
        self.run(shaders::LOG_LOSS_SLOPES, parameters, &[scores, labels, &slopes], Work::each(scores.len(), 9))?;
        Ok(slopes)
    }

    fn error_slopes(&self, truth: &Truth<Self>, labels: &Buffer<u8>) -> Result<Buffer<f32>> {
        let slopes = self.scratch(labels.len())?;
        self.run(shaders::ERROR_SLOPES, (), &[&truth.labels, labels, &slopes], Work::each(slopes.fours(), 24))?;
        Ok(slopes)
    }

    fn softmax_slopes(
        &self,
        scores: &Buffer<f32>,
        labels: &Buffer<u8>,
        first: usize,
        offsets: &Buffer<f32>,
    ) -> Result<Buffer<f32>> {
        classes::softmax_slopes(self, scores, labels, first, offsets)
    }

    fn class_margins(&self, scores: ClassScores<'_, Self>) -> Result<Buffer<f32>> {
        classes::class_margins(self, scores)
    }

    fn add_margin_slopes(
        &self,
        scores: ClassScores<'_, Self>,
        margin_slopes: &Buffer<f32>,
        weight: f32,
        slopes: &mut Buffer<f32>,
    ) -> Result<()> {
        classes::add_margin_slopes(self, scores, margin_slopes, weight, slopes)
    }

    fn adam(&self, params: &mut Params<Self>, step: AdamStep) -> Result<()> {
        let work = Work::each(params.values.len(), 44);
        self.run(shaders::ADAM, step, &[&params.values, &params.gradient, &params.average, &params.state], work)
    }

    fn upload_tokens(&self, values: &[f32], width: usize) -> Result<Tokens> {
        Tokens::upload(self, values, width)
    }

    fn download_tokens(&self, tokens: &Tokens) -> Result<Vec<f32>> {
        tokens.download(self)
    }

    fn affine(&self, map: &Affine<Buffer<f32>>, tokens: &Tokens, then: Activation) -> Result<Tokens> {
        let finish = if then == Activation::Gelu { Finish::Gelu } else { Finish::Store };
        let output = tokens.like(self, map.outputs)?;
        tokens.affine(self, map, finish, &output).map(|()| output)
    }

    fn add_affine(&self, map: &Affine<Buffer<f32>>, tokens: &Tokens, sums: &mut Tokens) -> Result<()> {
        tokens.affine(self, map, Finish::Add, sums)
    }

    fn layer_norm(&self, norm: &Buffer<f32>, tokens: &Tokens) -> Result<Tokens> {
        tokens.layer_norm(self, norm)
    }

    fn attention(&self, split: &Tokens) -> Result<Tokens> {
        split.attention(self)
    }

    fn contrast(
        &self,
        canvas: &Canvas<'_, Self>,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Buffer<f32>,
    ) -> Result<()> {
        grid::contrast(self, canvas, detach.map(|truth| &truth.labels), contrasts)
    }

    fn learned_grid(&self, shape: Shape, contrasts: &Buffer<f32>, pairwise: &Buffer<f32>) -> Result<Grid> {
        cut::TiledGrid::new(self, shape, contrasts, Some(pairwise)).map(Grid::Tiled)
    }

    fn weighted_grid(&self, shape: Shape, weights: &[f32], _: f32) -> Result<Grid> {
        // The kernel binds these in place of the pairwise weights too, so there must be as many.
        let padded = [weights, &[0.0; EDGE_TERMS]];
        let edges = if weights.len() < EDGE_TERMS { self.buffer_of(&padded.concat()) } else { self.buffer_of(weights) };
        cut::TiledGrid::new(self, shape, &edges?, None).map(Grid::Tiled)
    }

    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Grid> {
        linked_cut::LinkedGrid::new(self, shape, weights, links).map(Grid::Linked)
    }

    fn rows_apart(&self, height: usize) -> usize {
        cut::rows_apart(self, height)
    }

    fn start_cut(&self, grid: &mut Grid, scores: &Buffer<f32>, effort: Effort) -> Result<Buffer<u8>> {
        match grid {
            Grid::Tiled(grid) => grid.start(self, scores, effort),
            Grid::Linked(grid) => grid.start(self, scores, effort),
        }
    }

    fn finish_cut(&self, grid: &mut Grid, scores: &Buffer<f32>) -> Result<Option<Buffer<u8>>> {
        match grid {
            Grid::Tiled(grid) => grid.finish(self, scores),
            Grid::Linked(grid) => grid.finish(self, scores),
        }
    }

    fn gap(&self, grid: &Grid, rows: Range<usize>) -> f64 {
        match grid {
            Grid::Tiled(grid) => grid.gap(rows),
            Grid::Linked(grid) => grid.gap,
        }
    }

    fn mean_field(
        &self,
        shape: Shape,
        contrasts: &Buffer<f32>,
        pairwise: Pairwise,
        scores: &Buffer<f32>,
        start: &Buffer<u8>,
    ) -> Result<Buffer<f32>> {
        grid::mean_field(self, shape, contrasts, pairwise, scores, start)
    }

    fn fetch_tally(
        &self,
        comparison: Comparison<'_, Self>,
        gradient: Option<&mut Buffer<f32>>,
    ) -> Result<Pending<'_, Tally>> {
        grid::tally(self, comparison, gradient.as_deref())
    }

    fn add_label_bias(&self, scores: &Buffer<f32>, truth: &Truth<Self>, bias: LabelBias) -> Result<Buffer<f32>> {
        grid::add_label_bias(self, scores, &truth.labels, bias)
    }

    fn pascal(&self, incoming: &Buffer<f32>, truth: &Truth<Self>, scale: f32) -> Result<Buffer<f32>> {
        pascal::Factor::new(self, incoming, truth, scale).messages()
    }

    fn pascal_labels(&self, incoming: &Buffer<f32>, truth: &Truth<Self>, scale: f32) -> Result<Buffer<u8>> {
        pascal::Factor::new(self, incoming, truth, scale).labels()
    }

    fn pascal_from_host(
        &self,
        incoming: &[f32],
        truth: &[u8],
        counts: LabelCounts,
        outgoing: &mut [f32],
    ) -> Result<()> {
        refuse_nan(incoming)?;
        pascal::Resident::new(self, incoming, truth, counts)?.messages_into(outgoing)
    }

    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
        cardinality::cardinality_differences(self, incoming, potential)
    }
}
