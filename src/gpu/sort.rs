//! A stable radix sort of 32-bit keys.

use super::shader::{RADIX_COUNT, RADIX_SCATTER};
use super::{Buffer, Gpu, Scan, WORKGROUP};
use crate::Result;

/// `BITS` and `ITEMS` in `shaders/include/radix.wgsl`.
const BITS: usize = 4;
const ITEMS: usize = 16;

impl Gpu {
    /// Sorts keys, keeping equal ones in order, and returns them with their first positions.
    pub(crate) fn radix_sort(&self, keys: Buffer<u32>) -> Result<(Buffer<u32>, Buffer<u32>)> {
        let len = keys.len();
        let tiles = len.div_ceil(WORKGROUP * ITEMS);
        let counts = self.buffer::<u64>(tiles << BITS)?;
        let (mut from, mut to) = ((keys, self.buffer(len)?), (self.buffer(len)?, self.buffer(len)?));
        for shift in (0..u32::BITS).step_by(BITS) {
            let parameters = [len as u32, tiles as u32, shift];
            self.run(RADIX_COUNT, &parameters, &[from.0.bind(), counts.bind()], tiles * WORKGROUP)?;
            self.scan(&counts, 0..counts.len(), Scan::Sum)?;
            self.run(
                RADIX_SCATTER,
                &parameters,
                &[from.0.bind(), counts.bind(), from.1.bind(), to.0.bind(), to.1.bind()],
                tiles * WORKGROUP,
            )?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(from)
    }
}
