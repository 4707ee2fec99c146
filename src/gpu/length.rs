//! Lengths that only the device knows, so that nothing is read back between kernels.

use super::{Buffer, Gpu, Storage, Work};
use crate::Result;

/// `TILE` and `MAX_PARTS` in `shaders/include/parts.wgsl`.
pub(crate) const TILE: usize = 2048;
pub(crate) const MAX_PARTS: usize = 1024;

/// The number of values that a kernel works on.
pub(crate) struct Length {
    /// The number, or a bound on the one on the device.
    pub most: usize,
    /// The number as its first word. The next is free for the kernel that writes it.
    on_device: Option<Buffer<u32>>,
}

impl Length {
    pub fn exactly(len: usize) -> Self {
        Self { most: len, on_device: None }
    }

    /// A length that a kernel has yet to write.
    pub fn pending(gpu: &Gpu, most: usize) -> Result<Self> {
        Ok(Self { most, on_device: Some(gpu.scratch(2)?) })
    }

    pub fn storage<'a>(&'a self, gpu: &'a Gpu) -> &'a Storage {
        self.on_device.as_deref().unwrap_or(&gpu.unbounded)
    }

    /// The most parts that a scan or a sort splits it into.
    pub fn parts(&self) -> usize {
        self.most.div_ceil(TILE).min(MAX_PARTS)
    }

    /// The work of up to `items` items that move some bytes for each value.
    pub fn work(&self, items: usize, bytes_per_value: usize) -> Work {
        if self.on_device.is_some() { Work::at_most(items) } else { Work::new(items, self.most * bytes_per_value) }
    }
}
