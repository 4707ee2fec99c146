//! Kernels over the pixels and edges of a canvas.

use bytemuck::{Pod, Zeroable};

use super::arena::{Needs, for_arenas};
use super::shaders::{ADD_ROWS, CONTRAST, LABEL_BIAS, MEAN_FIELD, TALLY, THRESHOLD};
use crate::backend::crf::{CERTAIN, MEAN_FIELD_ROUNDS};
use crate::backend::{Canvas, Comparison, EDGE_TERMS, LabelBias, Pairwise, Shape, Tally};
use crate::gpu::{Buffer, Gpu, Job, Length, Work};
use crate::{Pending, Result};

/// `Parameters` in `shaders/crf/contrast.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Contrast {
    source: u32,
    source_stride: u32,
    plane_len: u32,
    planes: u32,
    contrast_scale: f32,
    first: u32,
    stride: u32,
    width: u32,
    edges: [u32; 2],
    detaches: u32,
    unused: u32,
}

pub fn contrast(
    gpu: &Gpu,
    canvas: &Canvas<'_, Gpu>,
    detach: Option<&Buffer<u8>>,
    contrasts: &Buffer<f32>,
) -> Result<()> {
    for_arenas(gpu, &canvas.windows, Needs::Pixels, |arena, windows| {
        let mut jobs = Vec::new();
        for (window, tile) in windows {
            let (image, place, reach) = (tile.plan.inputs[0], window.place(), window.with_neighbours());
            let local = image.local(window.rect);
            let parameters = Contrast {
                source: (tile.first_plane + local.y * image.width + local.x) as u32,
                source_stride: image.width as u32,
                plane_len: image.pixels() as u32,
                planes: image.planes as u32,
                contrast_scale: tile.plan.contrast_scale,
                first: (place.y * canvas.shape.width + place.x) as u32,
                stride: canvas.shape.width as u32,
                width: place.width as u32,
                edges: [reach.width as u32 - 1, reach.height as u32 - 1],
                detaches: detach.is_some().into(),
                unused: 0,
            };
            jobs.push(Job { parameters, work: Work::each(place.area(), 4 * image.planes + 8) });
        }
        gpu.run_jobs(CONTRAST, &jobs, &[&arena.planes, detach.map_or(&arena.planes, |truth| truth), contrasts])
    })
}

pub fn add_label_bias(gpu: &Gpu, scores: &Buffer<f32>, labels: &Buffer<u8>, bias: LabelBias) -> Result<Buffer<f32>> {
    let biased = gpu.scratch(scores.len())?;
    gpu.run(LABEL_BIAS, bias, &[scores, labels, &biased], Work::each(scores.fours(), 36)).map(|()| biased)
}

/// Labels the values that are above a half.
pub fn threshold(gpu: &Gpu, values: &Buffer<f32>) -> Result<Buffer<u8>> {
    let labels = gpu.scratch(values.len())?;
    gpu.run(THRESHOLD, (), &[values, &labels], Work::each(values.fours(), 20)).map(|()| labels)
}

/// `Parameters` in `shaders/crf/mean_field.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MeanField {
    width: u32,
    pixels: u32,
}

pub fn mean_field(
    gpu: &Gpu,
    shape: Shape,
    contrasts: &Buffer<f32>,
    pairwise: Pairwise,
    scores: &Buffer<f32>,
    start: &Buffer<u8>,
) -> Result<Buffer<f32>> {
    let parameters = MeanField { width: shape.width as u32, pixels: shape.pixels() as u32 };
    let pairwise = gpu.buffer_of(&pairwise.weights())?;
    let round = |odds: Buffer<f32>, _| {
        let (new, work) = (gpu.scratch(shape.pixels())?, Work::each(shape.pixels(), 20));
        gpu.run(MEAN_FIELD, parameters, &[contrasts, &pairwise, scores, &odds, &new], work).map(|()| new)
    };
    (0..MEAN_FIELD_ROUNDS).try_fold(add_label_bias(gpu, scores, start, CERTAIN)?, round)
}

/// `Parameters` in `shaders/crf/tally.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tallying {
    width: u32,
    pixels: u32,
    span: u32,
}

/// The sums of one span of pixels. No `f32` holds so many that a count would not be exact.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PartialTally {
    missed: f32,
    spurious: f32,
    unary: f32,
    unused: f32,
    edges: [f32; EDGE_TERMS],
}

pub fn tally<'a>(
    gpu: &'a Gpu,
    Comparison { shape, scores, contrasts, truth, labels }: Comparison<'_, Gpu>,
    gradient: Option<&Buffer<f32>>,
) -> Result<Pending<'a, Tally>> {
    // Enough spans to fill a GPU, and few enough for one thread to add up.
    let span = shape.pixels().div_ceil(512).clamp(2048, 1 << 16);
    let partials = gpu.scratch::<PartialTally>(shape.pixels().div_ceil(span))?;
    let parameters = Tallying { width: shape.width as u32, pixels: shape.pixels() as u32, span: span as u32 };
    let work = Work::new(partials.len(), 2 * shape.pixels());
    gpu.run(TALLY, parameters, &[scores, contrasts, &truth.labels, labels, &partials], work)?;
    if let Some(gradient) = gradient {
        let rows = AddRows {
            rows: partials.len() as u32,
            row_span: 1,
            stride: (size_of::<PartialTally>() / 4) as u32,
            offset: (std::mem::offset_of!(PartialTally, edges) / 4) as u32,
            factor: -1.0,
        };
        rows.run(gpu, &Length::exactly(partials.len()), &partials, gradient)?;
    }
    Ok(gpu.fetch(&partials, 0..partials.len())?.map(|partials| {
        let sum =
            |part: &dyn Fn(&PartialTally) -> f32| partials.iter().map(|partial| f64::from(part(partial))).sum::<f64>();
        Tally {
            missed: sum(&|partial| partial.missed) as u64,
            spurious: sum(&|partial| partial.spurious) as u64,
            unary: sum(&|partial| partial.unary),
            edges: std::array::from_fn(|term| sum(&|partial| partial.edges[term])),
        }
    }))
}

/// `Parameters` in `shaders/primitives/add_rows.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AddRows {
    pub rows: u32,
    pub row_span: u32,
    pub stride: u32,
    pub offset: u32,
    pub factor: f32,
}

impl AddRows {
    /// Adds the rows of a table of partial sums to `sums`.
    pub fn run<T>(self, gpu: &Gpu, length: &Length, table: &Buffer<T>, sums: &Buffer<f32>) -> Result<()> {
        let work = Work::each(sums.len(), 4 * self.rows as usize + 8);
        gpu.run(ADD_ROWS, self, &[length.storage(gpu), table, sums], work)
    }
}
