//! A stable radix sort of 32-bit pairs, eight bits a pass.

use bytemuck::{Pod, Zeroable};

use super::shader::{RADIX_COUNT, RADIX_OFFSETS, RADIX_SCATTER};
use super::{Buffer, Gpu, Length, MAX_PARTS};
use crate::Result;

/// `DIGITS` in `shaders/include/radix.wgsl`.
const DIGITS: usize = 256;

/// `Parameters` in `shaders/include/radix.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    most: u32,
    shift: u32,
}

impl Gpu {
    /// Sorts the first keys and their values in place, keeping equal keys in order.
    pub(crate) fn radix_sort(&self, keys: &Buffer<u32>, values: &Buffer<u32>, length: &Length) -> Result<()> {
        let counts = self.scratch::<u32>(DIGITS * (MAX_PARTS + 1))?;
        let spare = self.scratches::<u32, 2>(length.most)?;
        let (mut from, mut to) = ([keys, values], spare.each_ref());
        let extent = length.storage(self);
        for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
            let parameters = Parameters { most: length.most as u32, shift };
            self.run(RADIX_COUNT, parameters, &[extent, &counts, from[0]], length.work(length.parts(), 4))?;
            self.run(RADIX_OFFSETS, parameters, &[extent, &counts], length.work(DIGITS, 0))?;
            let buffers = [extent, &counts, from[0], from[1], to[0], to[1]];
            self.run(RADIX_SCATTER, parameters, &buffers, length.work(length.parts(), 16))?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }
}
