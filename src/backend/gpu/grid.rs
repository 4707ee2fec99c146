//! Kernels over the pixels and edges of a canvas.

use super::shaders::{CONTRAST, EDGE_WEIGHTS, MEAN_FIELD, SUM_ROWS, TILT};
use crate::Result;
use crate::backend::{CERTAIN, MEAN_FIELD_ROUNDS, Shape, Tilt, Window};
use crate::gpu::{Buffer, Gpu, Shader};
use crate::model::Pairwise;

pub fn contrast(
    gpu: &Gpu,
    window: Window<'_, Gpu>,
    stride: usize,
    detach: Option<&Buffer<u32>>,
    contrasts: &Buffer<f32>,
) -> Result<()> {
    let (plan, arena) = (&window.features.plan, window.features.arena.bind());
    let (image, rect) = (plan.inputs[0], plan.inputs[0].local(window.rect));
    let image = [image.width as u32, image.pixels() as u32, image.planes as u32, plan.contrast_scale.to_bits()];
    let place =
        [rect.x, rect.y, rect.width, rect.height, window.top, stride, detach.is_some().into()].map(|word| word as u32);
    gpu.run(
        CONTRAST,
        &[&image[..], &place].concat(),
        &[arena, detach.map_or(arena, Buffer::bind), contrasts.bind()],
        stride * rect.height,
    )
}

pub fn edge_weights(gpu: &Gpu, contrasts: &Buffer<f32>, pairwise: Pairwise) -> Result<Buffer<f32>> {
    let (weights, pixels) = (gpu.buffer(contrasts.len())?, contrasts.len() / 2);
    let parameters = [&pairwise.weights().map(f32::to_bits)[..], &[pixels as u32]].concat();
    gpu.run(EDGE_WEIGHTS, &parameters, &[contrasts.bind(), weights.bind()], pixels)?;
    Ok(weights)
}

pub fn tilt(gpu: &Gpu, scores: &Buffer<f32>, labels: &Buffer<u32>, tilt: Tilt) -> Result<Buffer<f32>> {
    let tilted = gpu.scratch(scores.len())?;
    let parameters = [scores.len() as u32, tilt.background.to_bits(), tilt.foreground.to_bits(), tilt.void.to_bits()];
    gpu.run(TILT, &parameters, &[scores.bind(), labels.bind(), tilted.bind()], scores.len())?;
    Ok(tilted)
}

pub fn mean_field(
    gpu: &Gpu,
    shape: Shape,
    weights: &Buffer<f32>,
    scores: &Buffer<f32>,
    start: &Buffer<u32>,
) -> Result<Buffer<f32>> {
    let round = |odds: &Buffer<f32>| {
        let (new, parameters) = (gpu.buffer(shape.pixels())?, [shape.width as u32, shape.pixels() as u32]);
        gpu.run(MEAN_FIELD, &parameters, &[weights.bind(), scores.bind(), odds.bind(), new.bind()], shape.pixels())
            .map(|()| new)
    };
    (0..MEAN_FIELD_ROUNDS).try_fold(tilt(gpu, scores, start, CERTAIN)?, |odds, _| round(&odds))
}

/// Runs a kernel whose threads each write `N` partial sums to its last buffer, and adds them up.
///
/// No `f32` holds more than a few thousand terms, so counts stay exact. The host adds the rest in `f64`.
pub fn sum_over_pixels<const N: usize>(
    gpu: &Gpu,
    shader: Shader,
    shape: Shape,
    buffers: &[&wgpu::Buffer],
) -> Result<[f64; N]> {
    const PER_THREAD: usize = 16;
    const SPAN: usize = 128;
    let threads = shape.pixels().div_ceil(PER_THREAD);
    let (partials, sums) = (gpu.buffer::<f32>(threads * N)?, gpu.buffer::<f32>(threads.div_ceil(SPAN) * N)?);
    gpu.run(
        shader,
        &[shape.width, shape.pixels(), threads].map(|word| word as u32),
        &[buffers, &[partials.bind()]].concat(),
        threads,
    )?;
    gpu.run(
        SUM_ROWS,
        &[threads, N / 4, SPAN, 0].map(|word| word as u32),
        &[partials.bind(), sums.bind()],
        sums.len() / 4,
    )?;
    let sums = gpu.read(&sums)?;
    Ok(std::array::from_fn(|column| sums.chunks(N).map(|row| f64::from(row[column])).sum()))
}
