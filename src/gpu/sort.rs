//! A stable radix sort of 32-bit pairs, eight bits a pass.

use super::device::Launch;
use super::length::MOST_PARTS;
use super::shader::{RADIX_COUNT, RADIX_OFFSETS, RADIX_SCATTER};
use super::{Buffer, Gpu, Length};
use crate::Result;

/// `DIGITS` in `shaders/include/radix.wgsl`.
const DIGITS: usize = 256;

impl Gpu {
    /// Sorts the first keys and their values in place, keeping equal keys in order.
    pub(crate) fn radix_sort(&self, keys: &Buffer<u32>, values: &Buffer<u32>, length: &Length) -> Result<()> {
        let counts = self.scratch::<u32>(DIGITS * (MOST_PARTS + 1))?;
        let spare: [Buffer<u32>; 2] = [self.scratch(length.most)?, self.scratch(length.most)?];
        let (mut from, mut to) = ([keys.bind(), values.bind()], spare.each_ref().map(Buffer::bind));
        for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
            let run =
                |shader, buffers: &[&wgpu::Buffer], launch| self.run_on_parts(shader, shift, length, buffers, launch);
            run(RADIX_COUNT, &[from[0], counts.bind()], length.parts())?;
            run(RADIX_OFFSETS, &[counts.bind()], Launch::Workgroups { count: DIGITS, values: counts.len() })?;
            run(RADIX_SCATTER, &[counts.bind(), from[0], from[1], to[0], to[1]], length.parts())?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }
}
