//! The time of each kernel, from the device's own clock.

use std::collections::VecDeque;
use std::sync::mpsc;

use wgpu::BufferUsages;

use super::pool::create;
use crate::profile;

/// A submission ends after this many dispatches. Windows resets a GPU that is busy for two seconds.
pub(super) const MAX_DISPATCHES: usize = 128;
/// Submissions take these in turn. Metal allows only 32 at a time, and many more submissions may be queued.
const QUERY_SETS: usize = 16;

/// The timestamps of one submission: two for each kernel.
pub(super) struct Stamps {
    queries: wgpu::QuerySet,
    kernels: Vec<&'static str>,
}

impl Stamps {
    /// Asks for the times before and after a pass.
    pub fn around(&mut self, kernel: &'static str) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * self.kernels.len() as u32;
        self.kernels.push(kernel);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }
}

pub(super) struct Timer {
    query_sets: [wgpu::QuerySet; QUERY_SETS],
    /// The submissions whose times have yet to be read.
    unread: VecDeque<Unread>,
    tick_seconds: f64,
}

struct Unread {
    kernels: Vec<&'static str>,
    ticks: wgpu::Buffer,
    mapped: mpsc::Receiver<()>,
}

impl Timer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let count = 2 * MAX_DISPATCHES as u32;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        let query_sets = std::array::from_fn(|_| device.create_query_set(&descriptor));
        Self { query_sets, unread: VecDeque::new(), tick_seconds: f64::from(queue.get_timestamp_period()) * 1e-9 }
    }

    pub fn begin(&self, submission: u32) -> Stamps {
        Stamps { queries: self.query_sets[submission as usize % QUERY_SETS].clone(), kernels: Vec::new() }
    }

    /// Queues the read-back of a submission's times. Nobody waits for it.
    pub fn end(
        &mut self,
        device: &wgpu::Device,
        Stamps { queries, kernels }: Stamps,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let bytes = (kernels.len() * size_of::<[u64; 2]>()) as u64;
        let resolved = create(device, bytes, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let ticks = create(device, bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(&queries, 0..2 * kernels.len() as u32, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &ticks, 0, bytes);
        let (sender, mapped) = mpsc::channel();
        encoder.map_buffer_on_submit(&ticks, wgpu::MapMode::Read, .., move |_| _ = sender.send(()));
        self.unread.push_back(Unread { kernels, ticks, mapped });
        self.report_finished();
    }

    pub fn report_finished(&mut self) {
        while let Some(Unread { kernels, ticks, .. }) =
            self.unread.pop_front_if(|first| first.mapped.try_recv().is_ok())
        {
            // A lost device has no times, and its error comes from elsewhere.
            let Ok(ticks) = ticks.get_mapped_range(..) else { continue };
            for (kernel, [start, end]) in kernels.into_iter().zip(bytemuck::pod_collect_to_vec::<u8, [u64; 2]>(&ticks))
            {
                profile::add_kernel(kernel, end.saturating_sub(start) as f64 * self.tick_seconds);
            }
        }
    }
}
