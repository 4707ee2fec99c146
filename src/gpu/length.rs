//! Dispatches whose size only the device knows, so that nothing is read back between kernels.

use super::device::Launch;
use super::{Buffer, Gpu, Shader};
use crate::Result;

/// `TILE` and `MOST_PARTS` in `shaders/include/length.wgsl`.
const TILE: usize = 2048;
pub(super) const MOST_PARTS: usize = 1024;

/// The number of values that a kernel works on.
pub(crate) struct Length {
    /// The number, or a bound on the one on the device.
    pub most: usize,
    /// `Length` in `shaders/include/length.wgsl`.
    on_device: Option<Buffer<u32>>,
}

impl Length {
    pub fn exactly(len: usize) -> Self {
        Self { most: len, on_device: None }
    }

    /// A length that a kernel has yet to write.
    pub fn pending(gpu: &Gpu, most: usize) -> Result<Self> {
        Ok(Self { most, on_device: Some(gpu.scratch(8)?) })
    }

    pub fn bind<'a>(&'a self, gpu: &'a Gpu) -> &'a wgpu::Buffer {
        self.on_device.as_ref().map_or(&gpu.unbounded, Buffer::bind)
    }

    /// A launch of one thread for each value.
    pub fn threads(&self) -> Launch {
        self.launch(0).unwrap_or(Launch::threads(self.most))
    }

    /// A launch of one workgroup for each part.
    pub(super) fn parts(&self) -> Launch {
        let span = self.most.div_ceil(TILE * MOST_PARTS).max(1) * TILE;
        self.launch(16).unwrap_or(Launch::Workgroups { count: self.most.div_ceil(span), values: self.most })
    }

    pub(super) fn is_one_part(&self) -> bool {
        self.most <= TILE
    }

    fn launch(&self, offset: u64) -> Option<Launch> {
        self.on_device.as_ref().map(|length| Launch::Indirect {
            arguments: length.bind().clone(),
            offset,
            values: self.most,
        })
    }
}

impl Gpu {
    /// Queues a kernel that includes `shaders/include/parts.wgsl`.
    pub(super) fn run_on_parts(
        &self,
        shader: Shader,
        mode: u32,
        length: &Length,
        buffers: &[&wgpu::Buffer],
        launch: Launch,
    ) -> Result<()> {
        self.launch(shader, &[length.most as u32, mode], &[&[length.bind(self)], buffers].concat(), launch)
    }
}
