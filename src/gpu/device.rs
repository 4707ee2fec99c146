//! An open device, and how its failures become errors.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use wgpu::{BufferUsages, Features, Limits};

use super::pipeline::Pipelines;
use super::pool::{Pool, create};
use super::recorder::{Recorder, failed};
use super::{Adapter, Counters, Storage, Tuning, adapters};
use crate::parallel::lock;
use crate::{Error, Result, profile};

/// The wgpu backend.
pub struct Gpu {
    adapter: Adapter,
    pub(super) device: wgpu::Device,
    largest_buffer: u64,
    tuning: Tuning,
    pub(super) subgroup_lanes: Option<u32>,
    /// The first error that the device reported.
    failure: Arc<OnceLock<String>>,
    pub(super) faults: Faults,
    /// `Ledger` in `shaders/include/ledger.wgsl`.
    pub(crate) ledger: Storage,
    /// Stands for the device's length when the host knows it.
    pub(super) unbounded: Storage,
    pub(super) pool: Arc<Pool>,
    pub(super) pipelines: Mutex<Pipelines>,
    pub(super) recorder: Mutex<Recorder>,
    pub(super) finished: Mutex<Finished>,
}

/// What the host knows to be done.
#[derive(Default)]
pub(super) struct Finished {
    pub submissions: u32,
    pub uploaded_bytes: u64,
    /// The ledger's count of KiB.
    pub moved_kib: u32,
}

/// A failure for [`Gpu::inject`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Fault {
    /// There is no memory for a buffer of more than this many bytes.
    OutOfMemoryAbove(u64),
    /// The device is gone, as after a driver's reset.
    Lost,
    /// The driver cannot compile any kernel.
    NoKernels,
    /// Memory that no kernel has written holds NaN, as a buffer that is used again may.
    Junk,
    /// Every array that is uploaded arrives as zeros, with no error.
    WrongUploads,
}

/// The faults that have been injected.
pub(super) struct Faults {
    room: AtomicU64,
    no_kernels: AtomicBool,
    junk: AtomicBool,
    wrong_uploads: AtomicBool,
}

impl Faults {
    pub fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= self.room.load(Ordering::Relaxed)
    }

    pub fn refuses_kernels(&self) -> bool {
        self.no_kernels.load(Ordering::Relaxed)
    }

    pub fn leaves_junk(&self) -> bool {
        self.junk.load(Ordering::Relaxed)
    }

    pub fn spoils_uploads(&self) -> bool {
        self.wrong_uploads.load(Ordering::Relaxed)
    }
}

impl Gpu {
    /// Opens the likely fastest adapter, a software one if there is no other.
    pub fn new() -> Result<Self> {
        Self::open(&Self::first_adapter()?)
    }

    /// The adapter that [`Gpu::new`] opens.
    pub fn first_adapter() -> Result<Adapter> {
        let missing = || {
            Error::Gpu("no GPU adapter was found; install a Vulkan, Metal or DX12 driver, or use `backend=cpu`".into())
        };
        adapters().into_iter().next().ok_or_else(missing)
    }

    /// Opens an adapter at wgpu's default limits, but with buffers as large as it allows, up to 2 GiB, and with
    /// subgroups if it has them.
    pub fn open(adapter: &Adapter) -> Result<Self> {
        let most = adapter.inner.limits();
        let largest = most.max_storage_buffer_binding_size.min(most.max_buffer_size).min((1 << 31) - 256);
        let max_buffer_size = largest.max(Limits::default().max_buffer_size);
        let limits = Limits { max_storage_buffer_binding_size: largest, max_buffer_size, ..Limits::default() };
        Self::with_limits(adapter, limits, adapter.subgroup_lanes())
    }

    /// Opens an adapter at wgpu's default limits exactly, with no optional feature.
    pub fn open_at_default_limits(adapter: &Adapter) -> Result<Self> {
        Self::with_limits(adapter, Limits::default(), None)
    }

    /// The same with buffers of at most this many bytes, at least 2 MiB, so that small inputs are split as large ones are.
    pub fn open_with_small_buffers(adapter: &Adapter, bytes: u64) -> Result<Self> {
        let limits = Limits { max_storage_buffer_binding_size: bytes.max(2 << 20), ..Limits::default() };
        Self::with_limits(adapter, limits, None)
    }

    fn with_limits(adapter: &Adapter, required_limits: Limits, subgroup_lanes: Option<u32>) -> Result<Self> {
        let (_stage, tuning) = (profile::stage("opening the GPU"), Tuning::from_env()?);
        // A read-back buffer holds the ledger too.
        let largest = required_limits.max_storage_buffer_binding_size.min(required_limits.max_buffer_size - 256);
        let mut required_features = Features::empty();
        required_features.set(Features::SUBGROUP, subgroup_lanes.is_some());
        let has_timestamps = adapter.inner.features().contains(Features::TIMESTAMP_QUERY);
        required_features.set(Features::TIMESTAMP_QUERY, has_timestamps && profile::is_on());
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
        let ledger = create(&device, 8, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let unbounded = create(&device, 16, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        queue.write_buffer(&unbounded, 0, &[u8::MAX; 16]);
        Ok(Self {
            adapter: adapter.clone(),
            recorder: Mutex::new(Recorder::new(&device, &queue)),
            device,
            largest_buffer: largest / 256 * 256,
            tuning,
            subgroup_lanes,
            failure,
            faults: Faults {
                room: u64::MAX.into(),
                no_kernels: false.into(),
                junk: false.into(),
                wrong_uploads: false.into(),
            },
            ledger: Storage::lasting(ledger),
            unbounded: Storage::lasting(unbounded),
            pool: Arc::default(),
            pipelines: Mutex::default(),
            finished: Mutex::default(),
        })
    }

    /// The adapter that was opened.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The sizes that its kernels are compiled for.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// What it has been asked to do so far.
    pub fn counters(&self) -> Counters {
        lock(&self.recorder).counters
    }

    /// The names of the shaders that have run on this device.
    pub fn shaders_run(&self) -> Vec<&'static str> {
        lock(&self.recorder).shaders_run.iter().copied().collect()
    }

    /// The bytes that one array may have.
    pub(crate) fn largest_buffer(&self) -> u64 {
        self.largest_buffer
    }

    /// Whether an array was made on this device.
    pub(crate) fn owns(&self, storage: &Storage) -> bool {
        Arc::ptr_eq(&self.pool, &storage.pool)
    }

    pub(super) fn healthy(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(failed(cause)))
    }

    /// Makes the device fail from now on, to test what a program does then.
    pub fn inject(&self, fault: Fault) {
        match fault {
            Fault::OutOfMemoryAbove(bytes) => {
                self.faults.room.store(bytes, Ordering::Relaxed);
                self.pool.clear();
            }
            Fault::Lost => self.device.destroy(),
            Fault::NoKernels => self.faults.no_kernels.store(true, Ordering::Relaxed),
            Fault::Junk => self.faults.junk.store(true, Ordering::Relaxed),
            Fault::WrongUploads => self.faults.wrong_uploads.store(true, Ordering::Relaxed),
        }
    }
}
