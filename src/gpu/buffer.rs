//! Arrays on the device.

use std::marker::PhantomData;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::pool::{create, size_class};
use super::shader::{COPY, FILL};
use super::{Gpu, Storage, Work};
use crate::parallel::lock;
use crate::{Error, Result};

/// An array of `T` on the device. Its memory may reach further, with leftover values.
#[derive(Debug)]
pub struct Buffer<T> {
    storage: Storage,
    len: usize,
    element: PhantomData<T>,
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        &self.storage
    }
}

impl<T> Buffer<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The number of `vec4`s that hold it.
    pub(crate) fn fours(&self) -> usize {
        (self.len * size_of::<T>()).div_ceil(16)
    }
}

/// `Parameters` in `shaders/primitives/fill.wgsl`.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Fill {
    word: u32,
}

impl Gpu {
    /// An array of leftover values, for a kernel to overwrite. Shaders may read it as whole `vec4`s.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = (len * size_of::<T>()) as u64;
        if bytes > self.largest_buffer() {
            let (needed, allowed) = (bytes.div_ceil(1 << 20), self.largest_buffer() >> 20);
            return Err(Error::OutOfMemory(format!(
                "the input needs a GPU buffer of {needed} MiB but the device allows {allowed} MiB; use `backend=cpu`"
            )));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let inner = self.allocate(size_class(bytes.max(1)).min(self.largest_buffer()), usage)?;
        let buffer = Buffer { storage: Storage { inner, pool: self.pool.clone() }, len, element: PhantomData };
        if self.faults.leaves_junk() {
            self.fill(&buffer, buffer.inner.size() as usize / 16, u32::MAX)?;
        }
        Ok(buffer)
    }

    /// Several of them.
    pub(crate) fn scratches<T: Pod, const N: usize>(&self, len: usize) -> Result<[Buffer<T>; N]> {
        let buffers = (0..N).map(|_| self.scratch(len)).collect::<Result<Vec<_>>>()?;
        Ok(buffers.try_into().unwrap_or_else(|_| unreachable!("there are {N}")))
    }

    pub(crate) fn zeroed<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.scratch(len)?;
        lock(&self.recorder).clear(&buffer.inner, 16 * buffer.fours() as u64);
        Ok(buffer)
    }

    /// An array of one value.
    pub(crate) fn repeated(&self, value: f32, len: usize) -> Result<Buffer<f32>> {
        let buffer = self.scratch(len)?;
        self.fill(&buffer, buffer.fours(), value.to_bits()).map(|()| buffer)
    }

    fn fill(&self, storage: &Storage, fours: usize, word: u32) -> Result<()> {
        self.run(FILL, Fill { word }, &[storage], Work::each(fours, 16))
    }

    /// A copy of an array, made on the device.
    pub(crate) fn copy<T: Pod>(&self, source: &Buffer<T>) -> Result<Buffer<T>> {
        let copy = self.scratch(source.len)?;
        self.run(COPY, (), &[source, &copy], Work::each(source.fours(), 32)).map(|()| copy)
    }

    /// A buffer from the pool, or else a new one.
    pub(super) fn allocate(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        if let Some(buffer) = self.pool.take(size, usage) {
            return Ok(buffer);
        }
        if let Some(buffer) = self.try_create(size, usage)? {
            return Ok(buffer);
        }
        // Idle buffers, and dropped ones whose work is not done, may be all that stands in the way.
        self.pool.clear();
        self.wait_for_all()?;
        self.try_create(size, usage)?.ok_or_else(|| {
            let advice = "close other programs that use it, or use `backend=cpu`";
            Error::OutOfMemory(format!("the GPU has no room for another {} MiB; {advice}", size.div_ceil(1 << 20)))
        })
    }

    /// A buffer, unless memory has run out. That is caught here, since any other error ends the device's use.
    fn try_create(&self, size: u64, usage: BufferUsages) -> Result<Option<wgpu::Buffer>> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = create(&self.device, size, usage);
        let has_room = pollster::block_on(scope.pop()).is_none() && self.faults.has_room_for(size);
        lock(&self.recorder).counters.buffers += 1;
        self.healthy().map(|()| has_room.then_some(buffer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversized_buffer_is_refused_with_both_sizes() {
        let gpu = Gpu::open_at_default_limits(&Gpu::first_adapter().unwrap()).unwrap();
        let message = gpu.scratch::<u32>(1 << 26).unwrap_err().to_string();
        assert!(message.contains("256 MiB") && message.contains("128 MiB"), "{message}");
    }
}
