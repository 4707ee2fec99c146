//! A perceptron's scores and gradients, on rows of a table and on the pixels of a canvas.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::arena::{Needs, for_arenas};
use super::grid::AddRows;
use super::marks::Marks;
use super::shaders::{BACKWARD, FORWARD, GATHER, MARK_SLOPES, PICK_SLOPES, PROJECT, SCORE_PIXELS};
use crate::Result;
use crate::backend::plan::{DEPTH, around};
use crate::backend::{Backend, Canvas, Layer, Perceptron, Pick, Window};
use crate::gpu::{Buffer, Gpu, Job, Length, Shader, Work};

/// The most workgroups that each sum a part of a gradient.
const MAX_GRADIENT_PARTS: usize = 256;

/// `Shape` in `shaders/nn/include/perceptron.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shape {
    inputs: u32,
    outputs: u32,
    hidden: [u8; 8],
}

impl Shape {
    fn of(net: Perceptron<'_, Gpu>) -> Self {
        let hidden =
            std::array::from_fn(|index| net.layers.get(index + 1).map_or(0, |layer| (layer.inputs / 16) as u8));
        Self { inputs: net.inputs() as u32, outputs: net.outputs() as u32, hidden }
    }
}

/// `Parameters` in `shaders/nn/include/rows.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct OnRows {
    shape: Shape,
    first_row: u32,
    most: u32,
    hidden_width: u32,
    weight_count: u32,
}

/// Rows of a table, whose number only the device may know.
pub struct TableRows<'a> {
    pub table: &'a Buffer<f32>,
    pub first: usize,
    pub length: Length,
}

impl TableRows<'_> {
    fn parameters(&self, net: Perceptron<'_, Gpu>) -> OnRows {
        OnRows {
            shape: Shape::of(net),
            first_row: self.first as u32,
            most: self.length.most as u32,
            hidden_width: net.layers[1..].iter().map(|layer| layer.inputs as u32).sum(),
            weight_count: net.weights.len() as u32,
        }
    }

    fn groups(&self, gpu: &Gpu) -> usize {
        self.length.most.div_ceil(gpu.tuning().layer_rows as usize)
    }

    /// The scores, and the outputs of the hidden layers.
    pub fn forward(&self, gpu: &Gpu, net: Perceptron<'_, Gpu>) -> Result<(Buffer<f32>, Buffer<f32>)> {
        let (parameters, rows) = (self.parameters(net), self.length.most);
        let scores = gpu.scratch(rows * net.outputs())?;
        let hidden = gpu.scratch(rows * parameters.hidden_width as usize)?;
        let work = self.length.work(self.groups(gpu), 4 * (net.inputs() + parameters.hidden_width as usize));
        let buffers = [&**net.weights, net.scaling, self.length.storage(gpu), self.table, &hidden, &scores];
        gpu.run(FORWARD, parameters, &buffers, work).map(|()| (scores, hidden))
    }

    pub fn backward(
        &self,
        gpu: &Gpu,
        net: Perceptron<'_, Gpu>,
        hidden: &Buffer<f32>,
        slopes: &Buffer<f32>,
        gradient: &Buffer<f32>,
    ) -> Result<()> {
        let parameters = self.parameters(net);
        let parts = self.groups(gpu).min(MAX_GRADIENT_PARTS).min((gpu.arena_floats() / gradient.len()).max(1));
        let (deltas, partials) = (gpu.scratch::<f32>(hidden.len())?, gpu.scratch::<f32>(parts * gradient.len())?);
        let extent = self.length.storage(gpu);
        let buffers = [&**net.weights, net.scaling, extent, self.table, hidden, slopes, &deltas, &partials];
        let work = self.length.work(parts, 4 * (net.inputs() + 3 * parameters.hidden_width as usize));
        gpu.run(BACKWARD, parameters, &buffers, work)?;
        let (row_span, stride) = (gpu.tuning().layer_rows, parameters.weight_count);
        let sum = AddRows { rows: parts as u32, row_span, stride, offset: 0, factor: 1.0 };
        sum.run(gpu, &self.length, &partials, gradient)
    }
}

/// `Parameters` in `shaders/nn/gather.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gathering {
    corner: [u32; 2],
    place: [u32; 2],
    size: [u32; 2],
    stride: u32,
    first_map: u32,
    map_count: u32,
    most: u32,
    threads: u32,
    unused: u32,
}

/// Pixels of a canvas, in order, with their rows of a table.
pub struct Picks<'a> {
    pub list: &'a Buffer<Pick>,
    pub length: &'a Length,
    /// The canvas's width.
    pub stride: usize,
}

impl Picks<'_> {
    /// Fills the rows of those that lie in some windows. `expected` gives about how many a window has.
    pub fn gather(
        &self,
        gpu: &Gpu,
        windows: &[Window<'_, Gpu>],
        expected: impl Fn(&Window<'_, Gpu>) -> usize,
        table: &Buffer<f32>,
    ) -> Result<()> {
        for_arenas(gpu, windows, Needs::Maps, |arena, windows| {
            let mut jobs = Vec::new();
            for (window, tile) in windows {
                let (place, maps, picks) = (window.place(), tile.plan.maps.len(), expected(window));
                let parameters = Gathering {
                    corner: [window.rect.x as u32, window.rect.y as u32],
                    place: [place.x as u32, place.y as u32],
                    size: [place.width as u32, place.height as u32],
                    stride: self.stride as u32,
                    first_map: tile.first_entry as u32,
                    map_count: maps as u32,
                    most: self.length.most as u32,
                    // Each thread searches for the window's picks, which should not be all that it does.
                    threads: (picks * maps) as u32,
                    unused: 0,
                };
                jobs.push(Job { parameters, work: Work::each(picks * maps, 5 * 4 * DEPTH) });
            }
            gpu.run_jobs(GATHER, &jobs, &[self.length.storage(gpu), self.list, &arena.table, &arena.maps, table])
        })
    }
}

/// `Parameters` in `shaders/nn/project.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Projecting {
    shape: Shape,
    corner: [u32; 2],
    width: u32,
    first_map: u32,
    coarse_cells: u32,
    unused: u32,
}

/// `Parameters` in `shaders/nn/score_pixels.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scoring {
    shape: Shape,
    corner: [u32; 2],
    width: u32,
    first: u32,
    stride: u32,
    canvas_pixels: u32,
    first_map: u32,
    map_count: u32,
    coarse_cells: u32,
    unused: u32,
}

/// The vec4s of a layer's outputs that a thread must hold. The last layer's are stored at once, unless it is the first.
fn held_fours(layers: &[Layer]) -> usize {
    layers[1..].iter().map(|layer| layer.inputs).max().unwrap_or(layers[0].outputs).div_ceil(4)
}

/// The two kernels that score a canvas, as they are compiled for some layers.
pub fn canvas_shaders(layers: &[Layer]) -> [Shader; 2] {
    [PROJECT, SCORE_PIXELS].map(|shader| shader.variant(2 * held_fours(layers) as u32 + u32::from(layers.len() == 1)))
}

pub fn forward_canvas(gpu: &Gpu, net: Perceptron<'_, Gpu>, canvas: &Canvas<'_, Gpu>) -> Result<Buffer<f32>> {
    let (shape, [project, score], held) = (Shape::of(net), canvas_shaders(net.layers), 4 * held_fours(net.layers));
    let scores = gpu.zeroed(net.outputs() * canvas.shape.pixels())?;
    for_arenas(gpu, &canvas.windows, Needs::Maps, |arena, windows| {
        let (projected, coarse_cells) = (gpu.scratch::<f32>(held * arena.coarse_cells)?, arena.coarse_cells as u32);
        let (mut projections, mut scorings) = (Vec::new(), Vec::new());
        for (window, tile) in windows {
            for &(entry, map) in &tile.coarse_groups {
                let cells = |pixels: Range<usize>, len: usize| {
                    around(pixels.start, map.level, len).0..around(pixels.end - 1, map.level, len).1 + 1
                };
                let local = map.local(window.rect);
                let (columns, rows) = (cells(local.columns(), map.width), cells(local.rows(), map.height));
                let (corner, width) = ([columns.start as u32, rows.start as u32], columns.len() as u32);
                let parameters = Projecting { shape, corner, width, first_map: entry as u32, coarse_cells, unused: 0 };
                projections
                    .push(Job { parameters, work: Work::each(columns.len() * rows.len(), 4 * (3 * DEPTH + held)) });
            }
            let place = window.place();
            let parameters = Scoring {
                shape,
                corner: [window.rect.x as u32, window.rect.y as u32],
                width: place.width as u32,
                first: (place.y * canvas.shape.width + place.x) as u32,
                stride: canvas.shape.width as u32,
                canvas_pixels: canvas.shape.pixels() as u32,
                first_map: tile.first_entry as u32,
                map_count: tile.plan.maps.len() as u32,
                coarse_cells,
                unused: 0,
            };
            let fine_maps = tile.plan.maps.iter().filter(|map| map.level == 0).count();
            scorings.push(Job { parameters, work: Work::each(place.area(), 4 * (fine_maps * DEPTH + held / 3 + 1)) });
        }
        let buffers = [&**net.weights, net.scaling, &arena.table, &arena.maps, &projected, &scores];
        gpu.run_jobs(project, &projections, &buffers[..5])?;
        gpu.run_jobs(score, &scorings, &buffers)
    })?;
    Ok(scores)
}

/// `Parameters` in `shaders/nn/include/sloping.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stretch {
    first: u32,
    len: u32,
    canvas_pixels: u32,
    planes: u32,
}

/// The pixels with a slope are listed and gathered into a table, a stretch of the canvas at a time. The table has room
/// for the whole stretch, so their number never has to be read back.
pub fn backward_canvas(
    gpu: &Gpu,
    net: Perceptron<'_, Gpu>,
    canvas: &Canvas<'_, Gpu>,
    slopes: &Buffer<f32>,
    gradient: &Buffer<f32>,
) -> Result<()> {
    // About this share of the pixels has a slope in training. It only sizes the dispatches.
    const USUAL_SHARE: usize = 16;
    let (pixels, stride) = (canvas.shape.pixels(), canvas.shape.width);
    let widest = net.inputs().max(net.layers.iter().map(|layer| layer.outputs).sum());
    let span = pixels.div_ceil(pixels.div_ceil(gpu.arena_floats() / widest));
    for first in (0..pixels).step_by(span) {
        let len = span.min(pixels - first);
        let stretch = Stretch {
            first: first as u32,
            len: len as u32,
            canvas_pixels: pixels as u32,
            planes: net.outputs() as u32,
        };
        let Marks { bits, counts } = Marks::new(gpu, len)?;
        gpu.run(MARK_SLOPES, stretch, &[&bits, &counts, slopes], Work::new(counts.len(), 4 * len * net.outputs()))?;
        let (list, picked) = (gpu.scratch(len)?, gpu.scratch(len * net.outputs())?);
        let length = Length::pending(gpu, len)?;
        let buffers = [&*bits, &counts, slopes, &list, &picked, length.storage(gpu)];
        gpu.run(PICK_SLOPES, stretch, &buffers, Work::new(counts.len(), len / 8))?;

        let (table, rows) = (gpu.scratch(len * net.inputs())?, first / stride..(first + len).div_ceil(stride));
        let shared_rows = |window: &Window<'_, Gpu>| {
            window.place().rows().end.min(rows.end).saturating_sub(window.place().y.max(rows.start))
        };
        let windows: Vec<_> = canvas.windows.iter().copied().filter(|window| shared_rows(window) > 0).collect();
        let expected = |window: &Window<'_, Gpu>| (shared_rows(window) * stride).div_ceil(USUAL_SHARE);
        Picks { list: &list, length: &length, stride }.gather(gpu, &windows, expected, &table)?;
        let rows = TableRows { table: &table, first: 0, length };
        rows.backward(gpu, net, &rows.forward(gpu, net)?.1, &picked, gradient)?;
    }
    Ok(())
}
