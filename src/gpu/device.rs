//! An open device: recording kernel calls, submitting them, and turning failures into errors.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use wgpu::{BufferUsages, Limits};

use super::pool::Pool;
use super::shader::MARKER;
use super::{Adapter, Shader, WORKGROUP, adapters};
use crate::{Error, Result};

/// The bytes of one call's parameters: the alignment of a uniform binding at the default limits.
const SLOT: usize = 256;
/// A submission ends after this many calls or values. Windows resets a GPU that is busy for two seconds.
const MOST_CALLS: usize = 256;
const MOST_VALUES: usize = 1 << 25;
/// Dropped buffers live until the work on them is done, so wait for it after allocating this much.
const MOST_PENDING_BYTES: u64 = 512 << 20;
/// Workgroups in one row of a dispatch. `ROW` in `shaders/include/threads.wgsl`.
const ROW: usize = 1 << 15;

/// The wgpu backend.
pub struct Gpu {
    adapter: Adapter,
    device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    largest_buffer: u64,
    /// The size above which a buffer is taken not to fit in memory.
    room: AtomicU64,
    /// The first error that the device reported.
    failure: Arc<OnceLock<String>>,
    parameters: wgpu::Buffer,
    /// Each submission ends by adding 1 to this, since some drivers drop work without a word.
    marker: wgpu::Buffer,
    /// Stands for the device's length when the host knows it.
    pub(super) unbounded: wgpu::Buffer,
    pub(super) pool: Arc<Pool>,
    subgroup_lanes: Option<u32>,
    state: Mutex<State>,
}

/// A failure for [`Gpu::inject`].
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// There is no memory for a buffer of more than this many bytes.
    OutOfMemoryAbove(u64),
    /// The device is gone, as after a driver's reset.
    Lost,
}

#[derive(Default)]
struct State {
    pipelines: BTreeMap<&'static str, wgpu::ComputePipeline>,
    calls: Vec<Call>,
    parameters: Vec<u8>,
    values: usize,
    pending_bytes: u64,
    submissions: u32,
}

struct Call {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    launch: Launch,
}

/// How many workgroups run a kernel. `values` is about how many it works on.
pub(crate) enum Launch {
    Workgroups {
        count: usize,
        values: usize,
    },
    /// As many as three words of a buffer say.
    Indirect {
        arguments: wgpu::Buffer,
        offset: u64,
        values: usize,
    },
}

impl Launch {
    /// At least this many threads.
    pub fn threads(values: usize) -> Self {
        Self::Workgroups { count: values.div_ceil(WORKGROUP), values }
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Gpu(format!("the GPU failed: {}", cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ")))
}

impl Gpu {
    /// Opens the likely fastest adapter, a software one if there is no other.
    pub fn new() -> Result<Self> {
        Self::open(&Self::first_adapter()?)
    }

    /// The adapter that [`Gpu::new`] opens.
    pub fn first_adapter() -> Result<Adapter> {
        let missing = || {
            Error::Gpu("no GPU adapter was found; install a Vulkan, Metal or DX12 driver, or use --backend cpu".into())
        };
        adapters().into_iter().next().ok_or_else(missing)
    }

    /// Opens an adapter at wgpu's default limits, but with buffers as large as it allows, up to 2 GiB, and with
    /// subgroups if it has them.
    pub fn open(adapter: &Adapter) -> Result<Self> {
        let most = adapter.inner.limits();
        let largest = most.max_storage_buffer_binding_size.min(most.max_buffer_size).min((1 << 31) - 256);
        let max_buffer_size = largest.max(Limits::default().max_buffer_size);
        Self::with_limits(
            adapter,
            Limits { max_storage_buffer_binding_size: largest, max_buffer_size, ..Limits::default() },
            adapter.subgroup_lanes(),
        )
    }

    /// Opens an adapter at wgpu's default limits exactly, with no optional feature.
    pub fn open_at_default_limits(adapter: &Adapter) -> Result<Self> {
        Self::with_limits(adapter, Limits::default(), None)
    }

    /// The same with buffers of at most this many bytes, at least 2 MiB, so that small inputs are split as large ones are.
    pub fn open_with_small_buffers(adapter: &Adapter, bytes: u64) -> Result<Self> {
        Self::with_limits(
            adapter,
            Limits { max_storage_buffer_binding_size: bytes.max(2 << 20), ..Limits::default() },
            None,
        )
    }

    fn with_limits(adapter: &Adapter, required_limits: Limits, subgroup_lanes: Option<u32>) -> Result<Self> {
        // A read-back buffer holds the marker too.
        let largest_buffer = required_limits.max_storage_buffer_binding_size.min(required_limits.max_buffer_size - 16);
        let required_features =
            if subgroup_lanes.is_some() { wgpu::Features::SUBGROUP } else { wgpu::Features::empty() };
        let request = adapter.inner.request_device(&wgpu::DeviceDescriptor {
            required_features,
            required_limits,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|cause| Error::Gpu(format!("cannot open {}: {cause}", adapter.name)))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, cause| drop(on_loss.set(format!("the device was lost. {cause}"))));
        let parameters =
            create(&device, (SLOT * (MOST_CALLS + 1)) as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let marker = create(&device, 4, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let unbounded = create(&device, 32, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        queue.write_buffer(&unbounded, 0, &[u8::MAX; 32]);
        Ok(Self {
            adapter: adapter.clone(),
            device,
            queue,
            largest_buffer,
            room: AtomicU64::new(u64::MAX),
            failure,
            parameters,
            marker,
            unbounded,
            pool: Arc::default(),
            subgroup_lanes,
            state: Mutex::default(),
        })
    }

    /// The adapter that was opened.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The names of the shaders that have run on this device.
    pub fn shaders_run(&self) -> Vec<&'static str> {
        self.state().pipelines.keys().copied().collect()
    }

    /// The bytes that one array may have.
    pub(crate) fn largest_buffer(&self) -> u64 {
        self.largest_buffer
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn healthy(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(failed(cause)))
    }

    pub(super) fn allocate(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let mut state = self.state();
        if state.pending_bytes + size > MOST_PENDING_BYTES {
            self.submit(&mut state, |_| {})?;
            self.wait(&mut state)?;
        }
        state.pending_bytes += size;
        if let Some(buffer) = self.try_create(size, usage)? {
            return Ok(buffer);
        }
        // Idle buffers, and dropped ones whose work is not done, may be all that stands in the way.
        self.pool.clear();
        self.submit(&mut state, |_| {})?;
        self.wait(&mut state)?;
        self.try_create(size, usage)?.ok_or_else(|| {
            let advice = "close other programs that use it, or use --backend cpu";
            Error::OutOfMemory(format!("the GPU has no room for another {} MiB; {advice}", size.div_ceil(1 << 20)))
        })
    }

    /// A buffer, unless memory has run out. That is caught here, since any other error ends the device's use.
    fn try_create(&self, size: u64, usage: BufferUsages) -> Result<Option<wgpu::Buffer>> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = create(&self.device, size, usage);
        let has_room = pollster::block_on(scope.pop()).is_none() && size <= self.room.load(Ordering::Relaxed);
        self.healthy().map(|()| has_room.then_some(buffer))
    }

    /// Makes the device fail from now on, to test what a program does then.
    pub fn inject(&self, fault: Fault) {
        match fault {
            Fault::OutOfMemoryAbove(bytes) => {
                self.room.store(bytes, Ordering::Relaxed);
                self.pool.clear();
            }
            Fault::Lost => self.device.destroy(),
        }
    }

    /// Queues a kernel with at least `threads` threads. `parameters` are the words of its `Parameters` struct.
    pub(crate) fn run(
        &self,
        shader: Shader,
        parameters: &[u32],
        buffers: &[&wgpu::Buffer],
        threads: usize,
    ) -> Result<()> {
        self.launch(shader, parameters, buffers, Launch::threads(threads))
    }

    /// Queues a kernel.
    pub(crate) fn launch(
        &self,
        shader: Shader,
        parameters: &[u32],
        buffers: &[&wgpu::Buffer],
        launch: Launch,
    ) -> Result<()> {
        let mut state = self.state();
        self.record(&mut state, shader, parameters, buffers, launch)?;
        if state.calls.len() >= MOST_CALLS || state.values >= MOST_VALUES {
            self.submit(&mut state, |_| {})?;
        }
        Ok(())
    }

    fn record(
        &self,
        state: &mut State,
        shader: Shader,
        parameters: &[u32],
        buffers: &[&wgpu::Buffer],
        launch: Launch,
    ) -> Result<()> {
        let pipeline = state.pipelines.entry(shader.name).or_insert_with(|| self.compile(shader)).clone();
        self.healthy()?;
        let offset = state.parameters.len();
        state.parameters.extend_from_slice(bytemuck::cast_slice(parameters));
        state.parameters.resize(offset + SLOT, 0);
        let slot = wgpu::BufferBinding {
            buffer: &self.parameters,
            offset: offset as u64,
            size: wgpu::BufferSize::new(SLOT as u64),
        };
        let resources = [wgpu::BindingResource::Buffer(slot)]
            .into_iter()
            .chain(buffers.iter().map(|buffer| buffer.as_entire_binding()));
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let layout = pipeline.get_bind_group_layout(0);
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(shader.name),
            layout: &layout,
            entries: &entries,
        });
        let (Launch::Workgroups { values, .. } | Launch::Indirect { values, .. }) = launch;
        state.values += values;
        state.calls.push(Call { pipeline, bindings, launch });

        self.healthy()
    }

    fn compile(&self, shader: Shader) -> wgpu::ComputePipeline {
        let label = Some(shader.name);
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl(shader.source(self.subgroup_lanes).into()),
        });
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Submits the queued calls, the marker, and whatever `finish` adds.
    fn submit(&self, state: &mut State, finish: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.record(state, MARKER, &[1], &[&self.marker], Launch::threads(1))?;
        self.queue.write_buffer(&self.parameters, 0, &std::mem::take(&mut state.parameters));
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for call in state.calls.drain(..) {
            pass.set_pipeline(&call.pipeline);
            pass.set_bind_group(0, &call.bindings, &[]);
            match call.launch {
                Launch::Workgroups { count, .. } => {
                    pass.dispatch_workgroups(count.min(ROW) as u32, count.div_ceil(ROW) as u32, 1)
                }
                Launch::Indirect { arguments, offset, .. } => pass.dispatch_workgroups_indirect(&arguments, offset),
            }
        }
        drop(pass);
        finish(&mut encoder);
        self.queue.submit([encoder.finish()]);
        (state.values, state.submissions) = (0, state.submissions.wrapping_add(1));
        self.healthy()
    }

    fn wait(&self, state: &mut State) -> Result<()> {
        state.pending_bytes = 0;
        let waited = self.device.poll(wgpu::PollType::wait_indefinitely());
        self.healthy().and(waited.map(drop).map_err(failed))
    }

    /// Waits for all work so far, and checks that all of it ran.
    pub(crate) fn finish(&self) -> Result<()> {
        self.read_bytes(&self.marker, 0, &mut [0; 4])
    }

    /// Waits for all work so far, checks that all of it ran, and copies bytes of a buffer.
    pub(super) fn read_bytes(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let size = bytes.len() as u64;
        let staging = self.allocate(size + 4, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let mut state = self.state();
        self.submit(&mut state, |encoder| {
            encoder.copy_buffer_to_buffer(buffer, offset, &staging, 0, size);
            encoder.copy_buffer_to_buffer(&self.marker, 0, &staging, size, 4);
        })?;
        // A failure to map shows when the range is asked for.
        staging.map_async(wgpu::MapMode::Read, .., |_| {});
        self.wait(&mut state)?;
        let mapped = staging.get_mapped_range(..).map_err(failed)?;
        let (data, marker) = mapped.split_at(bytes.len());
        bytes.copy_from_slice(data);
        if marker == state.submissions.to_le_bytes() {
            Ok(())
        } else {
            Err(failed("the driver did not finish the work"))
        }
    }
}

fn create(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

#[cfg(test)]
mod tests {
    use super::*;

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
        gpu.state().submissions += 1;
        assert!(gpu.read(&buffer).unwrap_err().to_string().contains("did not finish"));
    }

    #[test]
    fn an_oversized_buffer_is_refused_with_both_sizes() {
        let gpu = Gpu::open_at_default_limits(&Gpu::first_adapter().unwrap()).unwrap();
        let message = gpu.buffer::<u32>(1 << 26).unwrap_err().to_string();
        assert!(message.contains("256 MiB") && message.contains("128 MiB"), "{message}");
    }
}
