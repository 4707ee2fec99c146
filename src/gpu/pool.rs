//! Buffers that are used again, which spares the driver allocating and clearing them for each call.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Beyond this, the buffers that have waited longest are freed.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<Vec<wgpu::Buffer>>);

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<wgpu::Buffer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A buffer of at least this size and not much more. Kernels run in order, so its last user need not have finished.
    pub fn take(&self, size: u64) -> Option<wgpu::Buffer> {
        let mut idle = self.idle();
        let index = idle.iter().rposition(|buffer| (size..=size + size / 4).contains(&buffer.size()))?;
        Some(idle.remove(index))
    }

    pub fn clear(&self) {
        self.idle().clear();
    }

    pub fn give_back(&self, buffer: wgpu::Buffer) {
        const MOST_BUFFERS: usize = 256;
        let mut idle = self.idle();
        idle.push(buffer);
        while idle.len() > MOST_BUFFERS || idle.iter().map(wgpu::Buffer::size).sum::<u64>() > MOST_BYTES {
            idle.remove(0);
        }
    }
}
