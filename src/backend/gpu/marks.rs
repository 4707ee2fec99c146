//! The buffers by which kernels list chosen items in order. See `shaders/include/marks.wgsl`.

use crate::Result;
use crate::gpu::{Buffer, Gpu};

/// The items that one workgroup marks.
pub const PART_ITEMS: usize = 8192;

pub struct Marks {
    /// A bit for each item.
    pub bits: Buffer<u32>,
    /// The marks of each part.
    pub counts: Buffer<u32>,
}

impl Marks {
    pub fn new(gpu: &Gpu, items: usize) -> Result<Self> {
        let parts = items.div_ceil(PART_ITEMS);
        Ok(Self { bits: gpu.scratch(parts * PART_ITEMS / 32)?, counts: gpu.scratch(parts)? })
    }
}
