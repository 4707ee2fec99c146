//! The flow of a cut along the links between images.

use super::grid::sum_over_pixels;
use super::shaders::{LINK_FLOWS, LINK_GAP, LINK_SCORES};
use crate::Result;
use crate::backend::{Links, Shape};
use crate::gpu::{Buffer, Gpu};

pub struct LinkFlows {
    /// A row for each link.
    shape: Shape,
    /// `Link` in `shaders/include/links.wgsl`.
    links: Buffer<[u32; 3]>,
    ends: Buffer<u32>,
    flows: Buffer<f32>,
    /// The scores, less what flows along links.
    pub remaining: Buffer<f32>,
}

impl LinkFlows {
    pub fn new(gpu: &Gpu, links: &Links) -> Result<Self> {
        let (shape, mut ends) =
            (Shape { width: links.cells, height: links.all.len() }, vec![links.ends.len() as u32 + 1]);
        links.ends.iter().for_each(|own| ends.push(ends[ends.len() - 1] + own.len() as u32));
        ends.extend(links.ends.iter().flatten().map(|&end| end as u32));
        let words: Vec<_> = links
            .all
            .iter()
            .map(|link| [link.images[0] as u32, link.images[1] as u32, link.weight.to_bits()])
            .collect();
        Ok(Self {
            shape,
            links: gpu.buffer_of(&words)?,
            ends: gpu.buffer_of(&ends)?,
            flows: gpu.buffer(shape.pixels())?,
            remaining: gpu.buffer(links.ends.len() * links.cells)?,
        })
    }

    /// Takes a dual step, and brings `remaining` up to date.
    pub fn step(&self, gpu: &Gpu, scores: &Buffer<f32>, extrapolated: &Buffer<f32>, balance: f32) -> Result<()> {
        let run = |shader, buffers: &[&wgpu::Buffer], len: usize| {
            gpu.run(shader, &[self.shape.width as u32, len as u32, 0, balance.to_bits()], buffers, len)
        };
        run(LINK_FLOWS, &[self.links.bind(), extrapolated.bind(), self.flows.bind()], self.shape.pixels())?;
        run(
            LINK_SCORES,
            &[self.ends.bind(), self.flows.bind(), scores.bind(), self.remaining.bind()],
            self.remaining.len(),
        )
    }

    /// The links' part of the gap, and the weight of those that are cut.
    pub fn gap(&self, gpu: &Gpu, labels: &Buffer<u32>) -> Result<[f64; 4]> {
        sum_over_pixels(gpu, LINK_GAP, self.shape, &[self.links.bind(), self.flows.bind(), labels.bind()])
    }
}
