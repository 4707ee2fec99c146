//! Arrays on the device.

use std::marker::PhantomData;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::Gpu;
use crate::{Error, Result};

/// An array of `T` on the device.
#[derive(Debug)]
pub struct Buffer<T> {
    inner: wgpu::Buffer,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The buffer as a kernel argument.
    pub(crate) fn bind(&self) -> &wgpu::Buffer {
        &self.inner
    }
}

impl Gpu {
    /// A new array of zeros.
    pub(crate) fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // No binding may be smaller than a shader's largest element, a `vec4`.
        let size = (len * size_of::<T>()).max(1).next_multiple_of(16) as u64;
        if size > self.largest_buffer() {
            let (needed, allowed) = (size.div_ceil(1 << 20), self.largest_buffer() >> 20);
            return Err(Error::Gpu(format!(
                "the input needs a GPU buffer of {needed} MiB but the device allows {allowed} MiB; use --backend cpu"
            )));
        }
        let inner = self.allocate(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(Buffer { inner, len, element: PhantomData })
    }

    /// A new array of `len` elements that begins with `values`.
    pub(crate) fn buffer_starting<T: Pod>(&self, values: &[T], len: usize) -> Result<Buffer<T>> {
        let buffer = self.buffer(len)?;
        self.queue.write_buffer(&buffer.inner, 0, bytemuck::cast_slice(values));
        Ok(buffer)
    }

    /// A copy of `values`.
    pub(crate) fn buffer_of<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.buffer_starting(values, values.len())
    }

    /// Waits for all work so far, and returns part of an array.
    pub(crate) fn read_range<T: Pod>(&self, buffer: &Buffer<T>, range: std::ops::Range<usize>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); range.len()];
        self.read_bytes(&buffer.inner, (range.start * size_of::<T>()) as u64, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Waits for all work so far, and returns an array.
    pub(crate) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.read_range(buffer, 0..buffer.len)
    }
}
