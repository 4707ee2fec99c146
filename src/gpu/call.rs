//! Calling kernels.

use std::sync::Arc;

use bytemuck::Pod;

use super::pipeline::Pipeline;
use super::recorder::{Dispatch, Launch};
use super::shader::MARKER;
use super::{Entry, Gpu, Shader, Storage};
use crate::parallel::{lock, try_map};
use crate::{Error, Result};

/// The most workgroups of a dispatch, which fill any GPU. Further items are folded onto them: each takes several.
pub(crate) const MAX_GROUPS: usize = 4096;
/// The same where only the device knows the number of items, and most workgroups may find nothing to do.
const MAX_SPARE_GROUPS: usize = 1024;

/// The size of a call.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    /// The items: threads, or workgroups for a kernel of [`Entry::Groups`].
    count: usize,
    /// What the call reads and writes, for [`Counters::moved_bytes`](super::Counters::moved_bytes).
    bytes: usize,
    max_groups: usize,
}

impl Work {
    /// Some items that move this many bytes in all.
    pub fn new(count: usize, bytes: usize) -> Self {
        Self { count, bytes, max_groups: MAX_GROUPS }
    }

    /// Some items that move this many bytes each.
    pub fn each(count: usize, bytes: usize) -> Self {
        Self::new(count, count * bytes)
    }

    /// As many items as the kernel's `wanted()` says, up to a limit. Their bytes are counted on the device.
    pub fn at_most(count: usize) -> Self {
        Self { count, bytes: 0, max_groups: MAX_SPARE_GROUPS }
    }
}

/// One of the calls that a kernel of [`Entry::Jobs`] takes in a dispatch.
pub(crate) struct Job<P> {
    pub parameters: P,
    pub work: Work,
}

impl Gpu {
    /// Compiles kernels side by side, which is quicker than compiling each when it is first called.
    pub(crate) fn compile(&self, shaders: &[Shader]) -> Result<()> {
        try_map(shaders, |&shader| self.pipeline(shader).map(drop)).map(drop)
    }

    pub(super) fn pipeline(&self, shader: Shader) -> Result<Arc<Pipeline>> {
        if self.faults.refuses_kernels() {
            return Err(Error::Gpu(format!("the GPU failed: it cannot compile the kernel {}", shader.name)));
        }
        let slot = lock(&self.pipelines).entry((shader.name, shader.variant)).or_default().clone();
        let compile = || Pipeline::new(&self.device, shader, &shader.source(self.subgroup_lanes, self.tuning()));
        let pipeline = slot.get_or_init(|| Arc::new(compile())).clone();
        self.healthy().map(|()| pipeline)
    }

    /// Queues a kernel. `parameters` mirrors its `Parameters` struct, or is `()` if it has none.
    pub(crate) fn run<P: Pod>(&self, shader: Shader, parameters: P, buffers: &[&Storage], work: Work) -> Result<()> {
        let per_group = if shader.entry == Entry::Groups { 1 } else { self.tuning().workgroup as usize };
        let groups = work.count.div_ceil(per_group).min(work.max_groups);
        let launch = Launch { count: work.count as u32, groups: groups as u32, jobs: 0 };
        self.dispatch::<P>(shader, bytemuck::bytes_of(&parameters), buffers, launch, work.bytes)
    }

    /// Queues many calls of a kernel that do not depend on each other, in as few dispatches as they fit.
    pub(crate) fn run_jobs<P: Pod>(&self, shader: Shader, jobs: &[Job<P>], buffers: &[&Storage]) -> Result<()> {
        // `Job` in `shaders/entry/jobs.wgsl`.
        const HEADER: usize = 16;
        let stride = HEADER + size_of::<P>().next_multiple_of(16);
        for jobs in jobs.chunks(Entry::Jobs.parameter_window() / stride) {
            let (mut table, mut groups) = (vec![0; jobs.len() * stride], 0);
            for (job, row) in jobs.iter().zip(table.chunks_mut(stride)) {
                row[..8].copy_from_slice(bytemuck::bytes_of(&[groups as u32, job.work.count as u32]));
                row[HEADER..][..size_of::<P>()].copy_from_slice(bytemuck::bytes_of(&job.parameters));
                groups += job.work.count.div_ceil(self.tuning().workgroup as usize);
            }
            let launch =
                Launch { count: groups as u32, groups: groups.min(MAX_GROUPS) as u32, jobs: jobs.len() as u32 };
            self.dispatch::<P>(shader, &table, buffers, launch, jobs.iter().map(|job| job.work.bytes).sum())?;
        }
        Ok(())
    }

    fn dispatch<P>(
        &self,
        shader: Shader,
        parameters: &[u8],
        buffers: &[&Storage],
        launch: Launch,
        bytes: usize,
    ) -> Result<()> {
        if launch.count == 0 {
            return Ok(());
        }
        let pipeline = self.pipeline(shader)?;
        assert_eq!(size_of::<P>().max(4), pipeline.parameter_bytes, "the parameters of {}", shader.name);
        assert_eq!(buffers.len(), pipeline.bindings.len(), "the buffers of {}", shader.name);
        let mut recorder = lock(&self.recorder);
        recorder.dispatch(Dispatch { shader, pipeline, parameters, buffers, launch, bytes });
        let is_full = recorder.is_full();
        drop(recorder);
        if is_full { self.submit() } else { self.healthy() }
    }

    /// Hands the queued work to the driver, so that the device starts on it while the host goes on.
    pub(crate) fn submit(&self) -> Result<()> {
        let marker = self.pipeline(MARKER)?;
        lock(&self.recorder).submit(marker, &self.ledger, &self.pool)?;
        self.healthy()
    }
}
