//! The minimum cut by a preconditioned primal-dual method, which bounds its own error.
//!
//! Labels are relaxed to the range 0–1, which for a cut loses nothing. Any flow within the edge weights bounds the best
//! score from above, so the solver runs until the rounded labels come within a tolerance of that bound.

use super::grid::{edge_weights, sum_over_pixels};
use super::link_flows::LinkFlows;
use super::shaders::{CUT_FLOWS, CUT_GAP, CUT_LABELS, CUT_STEPS};
use crate::Result;
use crate::backend::{Cut, Links, Shape};
use crate::gpu::{Buffer, Gpu};
use crate::model::Pairwise;

/// The step of the flows relative to that of the labels.
const BALANCE: f32 = 0.3;
/// The gap that is accepted, as a share of the weight of the edges that are cut.
pub const TOLERANCE: f64 = 1e-4;
pub const CLOSE_TOLERANCE: f64 = 1e-6;
/// What `f32` rounding leaves of the gap, for each pixel and unit of smoothing.
const NOISE: f64 = 2e-8;
const MOST_ITERATIONS: usize = 20_000;

pub struct Grid {
    shape: Shape,
    strength: f32,
    weights: Buffer<f32>,
    steps: Buffer<f32>,
    flows: Buffer<f32>,
    relaxed: Buffer<f32>,
    extrapolated: Buffer<f32>,
    links: Option<LinkFlows>,
}

impl Grid {
    pub fn new(gpu: &Gpu, shape: Shape, contrasts: &Buffer<f32>, pairwise: Pairwise) -> Result<Self> {
        let (pixels, weights) = (shape.pixels(), edge_weights(gpu, contrasts, pairwise)?);
        let steps = gpu.buffer(pixels)?;
        gpu.run(CUT_STEPS, &[shape.width as u32, pixels as u32], &[weights.bind(), steps.bind()], pixels)?;
        Self::at_rest(gpu, shape, pairwise.strength(), weights, steps)
    }

    pub fn linked(gpu: &Gpu, shape: Shape, weights: &[f32], links: &Links) -> Result<Self> {
        // As in `cut_steps`, with the links counted too.
        let step = |pixel: usize| {
            let before =
                |axis: usize, step: usize| pixel.checked_sub(step).map_or(0.0, |other| weights[2 * other + axis]);
            let linked: f32 = links.ends[pixel / links.cells].iter().map(|end| links.all[end / 2].weight).sum();
            1.0 / (weights[2 * pixel] + weights[2 * pixel + 1] + before(0, 1) + before(1, shape.width) + linked)
                .max(1e-20)
        };
        let steps = gpu.buffer_of(&(0..shape.pixels()).map(step).collect::<Vec<_>>())?;
        let grid = Self::at_rest(gpu, shape, links.heaviest(weights), gpu.buffer_of(weights)?, steps)?;
        Ok(Self { links: (!links.all.is_empty()).then(|| LinkFlows::new(gpu, links)).transpose()?, ..grid })
    }

    fn at_rest(gpu: &Gpu, shape: Shape, strength: f32, weights: Buffer<f32>, steps: Buffer<f32>) -> Result<Self> {
        let pixels = shape.pixels();
        let (flows, relaxed, extrapolated) = (gpu.buffer(2 * pixels)?, gpu.buffer(pixels)?, gpu.buffer(pixels)?);
        Ok(Self { shape, strength, weights, steps, flows, relaxed, extrapolated, links: None })
    }

    pub fn cut(&mut self, gpu: &Gpu, scores: &Buffer<f32>, tolerance: f64) -> Result<Cut<Buffer<u32>>> {
        let pixels = self.shape.pixels();
        let labels = gpu.buffer(pixels)?;
        let [weights, steps, flows, relaxed, extrapolated] =
            [&self.weights, &self.steps, &self.flows, &self.relaxed, &self.extrapolated].map(Buffer::bind);
        let parameters = [self.shape.width as u32, pixels as u32, 0, BALANCE.to_bits()];
        let step_links =
            || self.links.iter().try_for_each(|links| links.step(gpu, scores, &self.extrapolated, BALANCE));
        step_links()?;
        let (scores, mut done) = (self.links.as_ref().map_or(scores, |links| &links.remaining), 0);
        loop {
            // Checks grow rarer, so that they cost little and overshoot little.
            let batch = if self.strength == 0.0 { 1 } else { 12 + done / 4 };
            for _ in 0..batch {
                gpu.run(CUT_LABELS, &parameters, &[scores.bind(), flows, steps, relaxed, extrapolated], pixels)?;
                gpu.run(CUT_FLOWS, &parameters, &[weights, extrapolated, flows], pixels)?;
                step_links()?;
            }
            done += batch;
            let [gap, severed, ..] = sum_over_pixels::<4>(
                gpu,
                CUT_GAP,
                self.shape,
                &[scores.bind(), flows, weights, relaxed, labels.bind()],
            )?;
            let [more_gap, more_severed, ..] =
                self.links.as_ref().map_or(Ok([0.0; 4]), |links| links.gap(gpu, &labels))?;
            let (gap, severed) = (gap + more_gap, severed + more_severed);
            if gap <= tolerance * severed + NOISE * f64::from(self.strength) * pixels as f64 || done >= MOST_ITERATIONS
            {
                return Ok(Cut { labels, gap });
            }
        }
    }
}
