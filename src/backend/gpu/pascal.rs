//! The PASCAL factor. `factor::pascal` has the twin, and the meaning, of each stage.

use super::shaders::{MESSAGE_DIFFERENCES, PASCAL_COSTS, PASCAL_KEYS, PASCAL_LABELS, PASCAL_PROFILE, PASCAL_TERMS};
use crate::Result;
use crate::backend::Truth;
use crate::gpu::{Buffer, Gpu, Scan, Shader};

/// `flip_within`, `flip_instead`, `keep_beyond` and `keep_instead` of `factor::pascal::Terms`.
type Terms = [Buffer<u64>; 4];

pub struct Factor<'a> {
    gpu: &'a Gpu,
    truth: &'a Truth<Gpu>,
    pixels: usize,
    known: usize,
    scale: f32,
}

impl<'a> Factor<'a> {
    pub fn new(gpu: &'a Gpu, truth: &'a Truth<Gpu>, scale: f32) -> Self {
        Self { gpu, truth, pixels: truth.labels.len(), known: truth.sides().known(), scale }
    }

    fn run(&self, shader: Shader, buffers: &[&wgpu::Buffer], threads: usize) -> Result<()> {
        let foreground = self.truth.sides().foreground as u32;
        let parameters =
            [foreground, self.known as u32, self.pixels as u32, self.scale.to_bits(), self.scale.recip().to_bits()];
        self.gpu.run(shader, &parameters, buffers, threads)
    }

    pub fn keys(&self, incoming: &Buffer<f32>) -> Result<Buffer<u32>> {
        let keys = self.gpu.buffer(self.pixels)?;
        self.run(PASCAL_KEYS, &[incoming.bind(), self.truth.labels.bind(), keys.bind()], self.pixels).map(|()| keys)
    }

    /// The costs and their prefix sums.
    pub fn costs(&self, keys: &Buffer<u32>) -> Result<(Buffer<u64>, Buffer<u64>)> {
        let (costs, sums) = (self.gpu.buffer(self.known)?, self.gpu.buffer(self.known)?);
        self.run(PASCAL_COSTS, &[keys.bind(), costs.bind(), sums.bind()], self.known)?;
        self.gpu.scan(&sums, 0..self.known, Scan::Sum)?;
        Ok((costs, sums))
    }

    pub fn profile(&self, costs: &Buffer<u64>, sums: &Buffer<u64>) -> Result<Buffer<u64>> {
        let profile = self.gpu.buffer(self.known + 2)?;
        self.run(PASCAL_PROFILE, &[costs.bind(), sums.bind(), profile.bind()], self.known + 2).map(|()| profile)
    }

    /// The terms, scanned.
    pub fn terms(&self, costs: &Buffer<u64>, profile: &Buffer<u64>) -> Result<Terms> {
        let new = || self.gpu.buffer(self.known);
        let terms = [new()?, new()?, new()?, new()?];
        self.run(
            PASCAL_TERMS,
            &[&[costs.bind(), profile.bind()], &terms.each_ref().map(Buffer::bind)[..]].concat(),
            self.known,
        )?;
        let foreground = self.truth.sides().foreground;
        for (values, scan) in
            terms.iter().zip([Scan::MaximumBackward, Scan::Maximum, Scan::Maximum, Scan::MaximumBackward])
        {
            self.gpu.scan(values, 0..foreground, scan)?;
            self.gpu.scan(values, foreground..self.known, scan)?;
        }
        Ok(terms)
    }

    pub fn solve(&self, incoming: &Buffer<f32>) -> Result<(Buffer<f32>, Buffer<u32>)> {
        let (keys, order) = self.gpu.radix_sort(self.keys(incoming)?)?;
        let (costs, sums) = self.costs(&keys)?;
        let terms = self.terms(&costs, &self.profile(&costs, &sums)?)?;
        let [flip_within, flip_instead, keep_beyond, keep_instead] = terms.each_ref().map(Buffer::bind);
        let (costs, order) = (costs.bind(), order.bind());
        let (messages, labels) = (self.gpu.buffer(self.pixels)?, self.gpu.buffer(self.pixels)?);
        self.run(
            MESSAGE_DIFFERENCES,
            &[costs, order, flip_within, flip_instead, keep_beyond, keep_instead, messages.bind()],
            self.known,
        )?;
        self.run(PASCAL_LABELS, &[costs, order, flip_within, keep_beyond, labels.bind()], self.known)?;
        Ok((messages, labels))
    }
}
