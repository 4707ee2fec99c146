//! Kernels on the scores of several classes.

use bytemuck::{Pod, Zeroable};

use super::shaders::{CLASS_MARGINS, MARGIN_SLOPES, SOFTMAX_SLOPES};
use crate::Result;
use crate::backend::ClassScores;
use crate::gpu::{Buffer, Gpu, Work};

/// `Parameters` in `shaders/nn/softmax_slopes.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Softmax {
    first_row: u32,
    rows: u32,
    planes: u32,
}

pub fn softmax_slopes(
    gpu: &Gpu,
    scores: &Buffer<f32>,
    labels: &Buffer<u8>,
    first: usize,
    offsets: &Buffer<f32>,
) -> Result<Buffer<f32>> {
    let (slopes, rows) = (gpu.scratch(scores.len())?, scores.len() / offsets.len());
    let parameters = Softmax { first_row: first as u32, rows: rows as u32, planes: offsets.len() as u32 };
    let work = Work::each(rows, 8 * offsets.len() + 1);
    gpu.run(SOFTMAX_SLOPES, parameters, &[scores, labels, offsets, &slopes], work).map(|()| slopes)
}

/// `Parameters` in `shaders/crf/include/rivals.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Rivals {
    pixels: u32,
    planes: u32,
    own: u32,
    weight: f32,
}

impl Rivals {
    fn of(all: &ClassScores<'_, Gpu>, weight: f32) -> Self {
        let pixels = (all.scores.len() / all.planes) as u32;
        Self { pixels, planes: all.planes as u32, own: all.class.into(), weight }
    }
}

pub fn class_margins(gpu: &Gpu, all: ClassScores<'_, Gpu>) -> Result<Buffer<f32>> {
    let margins = gpu.scratch(all.scores.len() / all.planes)?;
    let work = Work::each(margins.len(), 4 * all.planes + 4);
    gpu.run(CLASS_MARGINS, Rivals::of(&all, 0.0), &[all.scores, &margins], work).map(|()| margins)
}

pub fn add_margin_slopes(
    gpu: &Gpu,
    all: ClassScores<'_, Gpu>,
    margin_slopes: &Buffer<f32>,
    weight: f32,
    slopes: &Buffer<f32>,
) -> Result<()> {
    let work = Work::each(margin_slopes.len(), 4);
    gpu.run(MARGIN_SLOPES, Rivals::of(&all, weight), &[all.scores, margin_slopes, slopes], work)
}
