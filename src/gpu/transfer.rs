//! Moving arrays to the device and back, and waiting for it.

use std::ops::Range;
use std::sync::mpsc;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::pool::size_class;
use super::recorder::{Read, STAGING_BYTES, Ticket, failed};
use super::{Buffer, Gpu, Storage};
use crate::parallel::lock;
use crate::{Pending, Result, profile};

/// Uploads hold staging memory until their work is done, so the host waits once this much is under way.
const MAX_UNFINISHED_UPLOAD_BYTES: u64 = 512 << 20;

/// Bytes that are on their way to the host.
struct Download<'a> {
    gpu: &'a Gpu,
    staging: wgpu::Buffer,
    /// The bytes that were asked for. The ledger follows them at the next whole word.
    len: usize,
    ticket: Ticket,
    mapped: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl Download<'_> {
    /// Waits for the bytes, and checks that all work before them ran.
    fn wait<T>(self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let gpu = self.gpu;
        gpu.wait_for(&self.ticket)?;
        // Another thread's wait may be the one that delivers this.
        self.mapped.recv().map_err(failed)?.map_err(failed)?;
        let view = self.staging.get_mapped_range(..).map_err(failed)?;
        let [submissions, moved_kib]: [u32; 2] =
            bytemuck::pod_read_unaligned(&view[self.len.next_multiple_of(4)..][..8]);
        if submissions != self.ticket.number {
            return Err(failed("the driver did not finish the work"));
        }
        let taken = take(&view[..self.len]);
        drop(view);
        self.staging.unmap();
        gpu.pool.give_back(self.staging);
        gpu.count_moved(submissions, moved_kib);
        Ok(taken)
    }
}

impl Gpu {
    pub(crate) fn buffer_of<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        if self.faults.spoils_uploads() {
            return self.zeroed(values.len());
        }
        let buffer = self.scratch(values.len())?;
        self.write(&buffer, 0, bytemuck::cast_slice(values)).map(|()| buffer)
    }

    /// Queues an upload to a place that is a multiple of 4. The last word is filled up with zeros.
    pub(crate) fn write(&self, target: &Storage, offset: usize, bytes: &[u8]) -> Result<()> {
        let (words, rest) = bytes.as_chunks::<4>();
        let last = [rest, &[0; 3]].concat();
        let mut offset = offset as u64;
        for part in words.as_flattened().chunks(STAGING_BYTES).chain(last.get(..4)) {
            lock(&self.recorder).write(&target.inner, offset, part)?;
            offset += part.len() as u64;
            let finished = lock(&self.finished).uploaded_bytes;
            if self.counters().uploaded_bytes - finished > MAX_UNFINISHED_UPLOAD_BYTES {
                self.wait_for_all()?;
            }
        }
        self.healthy()
    }

    /// Queues the read-back of some bytes, from a multiple of 4.
    fn start_download(&self, source: &Storage, range: Range<usize>) -> Result<Download<'_>> {
        let bytes = range.len().next_multiple_of(4) as u64;
        let size = size_class(bytes + self.ledger.inner.size()).min(self.largest_buffer() + 256);
        let staging = self.allocate(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let (sender, mapped) = mpsc::channel();
        lock(&self.recorder).counters.downloaded_bytes += bytes;
        let mut recorder = lock(&self.recorder);
        recorder.read(&source.inner, range.start as u64, Read { staging: staging.clone(), bytes, mapped: sender });
        Ok(Download { gpu: self, staging, len: range.len(), ticket: recorder.ticket.clone(), mapped })
    }

    /// Part of an array as the work so far leaves it. Later work does not change the answer, and need not wait for it.
    pub(crate) fn fetch<T: Pod>(&self, buffer: &Buffer<T>, range: Range<usize>) -> Result<Pending<'_, Vec<T>>> {
        let download = self.start_download(buffer, range.start * size_of::<T>()..range.end * size_of::<T>())?;
        Ok(Pending::new(|| download.wait(|bytes| bytemuck::cast_slice(bytes).to_vec())))
    }

    /// Waits for all work so far, and returns an array.
    pub(crate) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.fetch(buffer, 0..buffer.len())?.wait()
    }

    /// The same into an array of the caller's.
    pub(crate) fn read_into<T: Pod>(&self, buffer: &Buffer<T>, values: &mut [T]) -> Result<()> {
        let download = self.start_download(buffer, 0..size_of_val(values))?;
        download.wait(|bytes| bytemuck::cast_slice_mut(values).copy_from_slice(bytes))
    }

    /// Waits for all work so far, and checks that all of it ran.
    pub(crate) fn finish(&self) -> Result<()> {
        self.start_download(&self.ledger, 0..4)?.wait(|_| ())
    }

    /// Waits for all work so far, and adds the times of its kernels to the [profile](crate::profile).
    pub fn finish_profile(&self) -> Result<()> {
        self.wait_for_all()?;
        if let Some(timer) = &mut lock(&self.recorder).timer {
            timer.report_finished();
        }
        Ok(())
    }

    /// Waits for all work so far, without the memory that checking it would take.
    pub(super) fn wait_for_all(&self) -> Result<()> {
        let uploaded_bytes = self.counters().uploaded_bytes;
        self.submit()?;
        self.block(None)?;
        let mut finished = lock(&self.finished);
        finished.uploaded_bytes = finished.uploaded_bytes.max(uploaded_bytes);
        Ok(())
    }

    /// Makes a submission if need be, and waits for it unless an earlier wait has covered it.
    fn wait_for(&self, ticket: &Ticket) -> Result<()> {
        if ticket.index.get().is_none() {
            self.submit()?;
        }
        if lock(&self.finished).submissions >= ticket.number {
            return self.healthy();
        }
        self.block(ticket.index.get().and_then(|(index, _)| index.clone()))?;
        let mut finished = lock(&self.finished);
        finished.submissions = finished.submissions.max(ticket.number);
        finished.uploaded_bytes = finished.uploaded_bytes.max(ticket.index.get().map_or(0, |(_, bytes)| *bytes));
        Ok(())
    }

    /// No lock is held meanwhile, so other threads go on queueing work.
    fn block(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let _stage = profile::stage("waiting for the GPU");
        lock(&self.recorder).counters.waits += 1;
        let waited = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        self.healthy().and(waited.map(drop).map_err(failed))
    }

    /// Takes in the bytes that kernels had counted by the end of a submission, unless a later one has been heard of.
    fn count_moved(&self, submissions: u32, moved_kib: u32) {
        let mut finished = lock(&self.finished);
        if submissions == finished.submissions {
            let earlier = std::mem::replace(&mut finished.moved_kib, moved_kib);
            lock(&self.recorder).counters.moved_bytes += u64::from(moved_kib.wrapping_sub(earlier)) << 10;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Fault;

    #[test]
    fn a_lost_device_is_an_error() {
        let gpu = Gpu::new().unwrap();
        let buffer = gpu.buffer_of(&[1u32, 2]).unwrap();
        assert_eq!(gpu.read(&buffer).unwrap(), [1, 2]);
        gpu.inject(Fault::Lost);
        assert!(gpu.read(&buffer).unwrap_err().to_string().starts_with("the GPU failed"));
    }

    #[test]
    fn a_dropped_submission_is_an_error() {
        let gpu = Gpu::new().unwrap();
        let buffer = gpu.buffer_of(&[1u32]).unwrap();
        lock(&gpu.recorder).ticket.number += 1;
        assert!(gpu.read(&buffer).unwrap_err().to_string().contains("did not finish"));
    }

    #[test]
    fn fetches_keep_their_values_when_the_buffer_is_used_again_and_share_one_wait() {
        let gpu = Gpu::new().unwrap();
        let fetch = |value: u8| gpu.fetch(&gpu.buffer_of(&[value; 7]).unwrap(), 0..7).unwrap();
        let fetched = [1, 2, 3].map(fetch).map(|pending| pending.wait().unwrap());
        assert_eq!(fetched, [[1; 7], [2; 7], [3; 7]]);
        assert_eq!((gpu.counters().submissions, gpu.counters().waits), (1, 1));
    }
}
