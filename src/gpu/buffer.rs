//! Arrays on the device.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::Gpu;
use super::pool::Pool;
use super::shader::COPY;
use crate::{Error, Result};

/// An array of `T` on the device.
#[derive(Debug)]
pub struct Buffer<T> {
    inner: wgpu::Buffer,
    len: usize,
    /// Where it goes when it is dropped.
    pool: Option<Arc<Pool>>,
    element: PhantomData<T>,
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.pool.iter().for_each(|pool| pool.give_back(self.inner.clone()));
    }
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

/// Shaders may read any array as whole `vec4`s, and no binding may be empty.
fn bytes_for<T>(len: usize) -> u64 {
    (len * size_of::<T>()).max(1).next_multiple_of(16) as u64
}

impl Gpu {
    /// A new array of zeros.
    pub(crate) fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let size = bytes_for::<T>(len);
        if size > self.largest_buffer() {
            let (needed, allowed) = (size.div_ceil(1 << 20), self.largest_buffer() >> 20);
            return Err(Error::Gpu(format!(
                "the input needs a GPU buffer of {needed} MiB but the device allows {allowed} MiB; use --backend cpu"
            )));
        }
        let inner = self.allocate(
            size,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST | BufferUsages::INDIRECT,
        )?;
        Ok(Buffer { inner, len, pool: None, element: PhantomData })
    }

    /// An array of leftover values, for a kernel to overwrite.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = match self.pool.take(bytes_for::<T>(len)) {
            Some(inner) => Buffer { inner, len, pool: None, element: PhantomData },
            None => self.buffer(len)?,
        };
        buffer.pool = Some(self.pool.clone());
        Ok(buffer)
    }

    /// Several of them.
    pub(crate) fn scratches<T: Pod, const N: usize>(&self, len: usize) -> Result<[Buffer<T>; N]> {
        let buffers = (0..N).map(|_| self.scratch(len)).collect::<Result<Vec<_>>>()?;
        Ok(buffers.try_into().unwrap_or_else(|_| unreachable!("there are {N}")))
    }

    /// A copy of an array, made on the device.
    pub(crate) fn copy<T: Pod>(&self, source: &Buffer<T>) -> Result<Buffer<T>> {
        let (copy, fours) = (self.scratch(source.len)?, bytes_for::<T>(source.len) / 16);
        self.run(COPY, &[fours as u32], &[source.bind(), copy.bind()], fours as usize).map(|()| copy)
    }

    /// A new array of `len` elements that begins with `values`.
    pub(crate) fn buffer_starting<T: Pod>(&self, values: &[T], len: usize) -> Result<Buffer<T>> {
        let buffer = self.buffer(len)?;
        // A write is of whole words.
        let (words, rest) = bytemuck::cast_slice::<T, u8>(values).as_chunks::<4>();
        self.queue.write_buffer(&buffer.inner, 0, words.as_flattened());
        if !rest.is_empty() {
            self.queue.write_buffer(&buffer.inner, size_of_val(words) as u64, &[rest, &[0; 3]].concat()[..4]);
        }
        Ok(buffer)
    }

    /// A copy of `values`.
    pub(crate) fn buffer_of<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.buffer_starting(values, values.len())
    }

    /// Waits for all work so far, and returns part of an array.
    pub(crate) fn read_range<T: Pod>(&self, buffer: &Buffer<T>, range: std::ops::Range<usize>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); range.len()];
        self.read_into(buffer, range.start, &mut values).map(|()| values)
    }

    /// Waits for all work so far, and copies part of an array.
    pub(crate) fn read_into<T: Pod>(&self, buffer: &Buffer<T>, first: usize, values: &mut [T]) -> Result<()> {
        self.read_bytes(&buffer.inner, (first * size_of::<T>()) as u64, bytemuck::cast_slice_mut(values))
    }

    /// Waits for all work so far, and returns an array.
    pub(crate) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.read_range(buffer, 0..buffer.len)
    }
}
