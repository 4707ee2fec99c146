//! The primal-dual cut of images with links between them. A link carries news across the canvas in one step, so no tile
//! can work by itself, and each step is two dispatches. The images are small.

use bytemuck::{Pod, Zeroable};

use super::grid::threshold;
use super::shaders::{LINKED_FLOWS, LINKED_GAP, LINKED_LABELS};
use crate::Result;
use crate::backend::{Effort, Links, Shape};
use crate::gpu::{Buffer, Gpu, Shader, Storage, Work};

/// What `f32` rounding leaves of the gap, for each pixel and unit of the heaviest edge.
const NOISE: f64 = 2e-8;
const FIRST_ITERATIONS: usize = 32;
const MAX_ITERATIONS: usize = 20_000;
/// The edges that one workgroup sums the gap of.
const GAP_SPAN: usize = 4096;

/// `Parameters` in `shaders/crf/include/linked.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    width: u32,
    pixels: u32,
    cells: u32,
    edges: u32,
}

/// `Link` in the same file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Link {
    images: [u32; 2],
    weight: f32,
}

pub struct LinkedGrid {
    parameters: Parameters,
    heaviest: f32,
    weights: Buffer<f32>,
    links: Buffer<Link>,
    ends: Buffer<u32>,
    flows: Buffer<f32>,
    relaxed: Buffer<f32>,
    extrapolated: Buffer<f32>,
    effort: Effort,
    /// That of the last cut that was finished.
    pub gap: f64,
}

impl LinkedGrid {
    pub fn new(gpu: &Gpu, shape: Shape, weights: &[f32], links: &Links) -> Result<Self> {
        let (pixels, edges) = (shape.pixels(), weights.len() + links.all.len() * links.cells);
        let mut ends = vec![links.ends.len() as u32 + 1];
        links.ends.iter().for_each(|own| ends.push(ends[ends.len() - 1] + own.len() as u32));
        ends.extend(links.ends.iter().flatten().map(|&end| end as u32));
        let all =
            links.all.iter().map(|link| Link { images: link.images.map(|image| image as u32), weight: link.weight });
        Ok(Self {
            parameters: Parameters {
                width: shape.width as u32,
                pixels: pixels as u32,
                cells: links.cells as u32,
                edges: edges as u32,
            },
            heaviest: links.heaviest(weights),
            weights: gpu.buffer_of(weights)?,
            links: gpu.buffer_of(&all.collect::<Vec<_>>())?,
            ends: gpu.buffer_of(&ends)?,
            flows: gpu.zeroed(edges)?,
            relaxed: gpu.zeroed(pixels)?,
            extrapolated: gpu.scratch(pixels)?,
            effort: Effort::Normal,
            gap: 0.0,
        })
    }

    pub fn start(&mut self, gpu: &Gpu, scores: &Buffer<f32>, effort: Effort) -> Result<Buffer<u8>> {
        self.effort = effort;
        self.iterate(gpu, scores, FIRST_ITERATIONS)?;
        threshold(gpu, &self.relaxed)
    }

    pub fn finish(&mut self, gpu: &Gpu, scores: &Buffer<f32>) -> Result<Option<Buffer<u8>>> {
        let noise = NOISE * f64::from(self.heaviest) * self.relaxed.len() as f64;
        let mut done = FIRST_ITERATIONS;
        loop {
            let partials = gpu.scratch::<[f32; 4]>(self.flows.len().div_ceil(GAP_SPAN))?;
            self.run(gpu, LINKED_GAP, scores, &partials, Work::new(partials.len(), 16 * self.flows.len()))?;
            let partials = gpu.read(&partials)?;
            let [gap, severed] = [0, 1].map(|part| partials.iter().map(|sums| f64::from(sums[part])).sum::<f64>());
            self.gap = gap;
            if gap <= f64::from(self.effort.tolerance()) * severed + noise || done >= MAX_ITERATIONS {
                return (done > FIRST_ITERATIONS).then(|| threshold(gpu, &self.relaxed)).transpose();
            }
            // Looks grow rarer, so that they cost little and overshoot little.
            self.iterate(gpu, scores, done / 2)?;
            done += done / 2;
        }
    }

    fn iterate(&self, gpu: &Gpu, scores: &Buffer<f32>, iterations: usize) -> Result<()> {
        let (pixels, edges) = (self.relaxed.len(), self.flows.len());
        for _ in 0..iterations {
            self.run(gpu, LINKED_LABELS, scores, &self.extrapolated, Work::new(pixels, 24 * pixels + 8 * edges))?;
            self.run(gpu, LINKED_FLOWS, scores, &self.extrapolated, Work::each(edges, 16))?;
        }
        Ok(())
    }

    fn run(&self, gpu: &Gpu, shader: Shader, scores: &Buffer<f32>, own: &Storage, work: Work) -> Result<()> {
        let buffers = [&**scores, &self.weights, &self.links, &self.ends, &self.flows, &self.relaxed, own];
        gpu.run(shader, self.parameters, &buffers, work)
    }
}
