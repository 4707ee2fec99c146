//! Buffers that are used again, which spares the driver allocating and clearing them for each call.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use crate::parallel::lock;

/// Beyond these, the buffers that have waited longest are freed.
const MAX_BYTES: u64 = 2 << 30;
const MAX_BUFFERS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<Idle>);

#[derive(Debug, Default)]
struct Idle {
    buffers: VecDeque<wgpu::Buffer>,
    bytes: u64,
    has_freed: bool,
}

/// The size to make a buffer, so that it suits later requests too: at most a quarter more than is needed.
pub(super) fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(256))
}

impl Pool {
    /// An idle buffer of this size or up to twice as much. Kernels run in order, so its last user need not have ended.
    pub fn take(&self, size: u64, usage: wgpu::BufferUsages) -> Option<wgpu::Buffer> {
        let mut idle = lock(&self.0);
        let fitting = idle.buffers.iter().enumerate().rev();
        let fitting =
            fitting.filter(|(_, buffer)| buffer.usage() == usage && (size..=2 * size).contains(&buffer.size()));
        let (index, _) = fitting.min_by_key(|(_, buffer)| buffer.size())?;
        let buffer = idle.buffers.remove(index)?;
        idle.bytes -= buffer.size();
        Some(buffer)
    }

    pub fn give_back(&self, buffer: wgpu::Buffer) {
        let mut idle = lock(&self.0);
        idle.bytes += buffer.size();
        idle.buffers.push_back(buffer);
        while idle.buffers.len() > MAX_BUFFERS || idle.bytes > MAX_BYTES {
            idle.bytes -= idle.buffers.pop_front().map_or(0, |oldest| oldest.size());
            idle.has_freed = true;
        }
    }

    pub fn clear(&self) {
        *lock(&self.0) = Idle { has_freed: true, ..Idle::default() };
    }

    /// Whether it has let go of a buffer since it was last asked. Bind groups would keep that buffer alive.
    pub fn has_freed(&self) -> bool {
        std::mem::take(&mut lock(&self.0).has_freed)
    }
}

/// Memory on the device, which goes back to its pool when it is dropped.
#[derive(Debug)]
pub struct Storage {
    pub(super) inner: wgpu::Buffer,
    pub(super) pool: Arc<Pool>,
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.pool.give_back(self.inner.clone());
    }
}

pub(super) fn create(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl Storage {
    /// Wraps a buffer that lives as long as its device.
    pub(super) fn lasting(inner: wgpu::Buffer) -> Self {
        Self { inner, pool: Arc::default() }
    }
}
