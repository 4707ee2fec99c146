//! The commands that are yet to be submitted.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock, mpsc};

use bytemuck::Pod;
use wgpu::util::StagingBelt;
use wgpu::{BufferSize, BufferUsages};

use super::pipeline::{LAUNCH_BINDING, Pipeline, PipelineKey};
use super::pool::{Pool, create};
use super::shader::MARKER;
use super::timer::{MAX_DISPATCHES, Timer};
use super::{Counters, Entry, Shader, Storage};
use crate::{Error, Result};

/// A submission also ends after this many bytes moved.
const MAX_MOVED_BYTES: usize = 2 << 30;
/// It also ends once its parameters fill this much.
const MAX_CONSTANT_BYTES: usize = 256 << 10;
/// The alignment of a binding's offset at the default limits.
const SLOT: usize = 256;
/// Uploads pass through staging buffers of one size, so that each can be used again for any other.
pub(super) const STAGING_BYTES: usize = 1 << 20;
const MAX_BIND_GROUPS: usize = 4096;

pub(super) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Gpu(format!("the GPU failed: {}", cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// `Launch` in `shaders/entry/launch.wgsl`.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Launch {
    pub count: u32,
    pub groups: u32,
    pub jobs: u32,
}

/// A kernel call, as it is handed to the recorder.
pub(super) struct Dispatch<'a> {
    pub shader: Shader,
    pub pipeline: Arc<Pipeline>,
    pub parameters: &'a [u8],
    pub buffers: &'a [&'a Storage],
    pub launch: Launch,
    pub bytes: usize,
}

struct Call {
    name: &'static str,
    pipeline: Arc<Pipeline>,
    bindings: wgpu::BindGroup,
    /// Where its parameters and its launch are among the constants.
    offsets: [u32; 2],
    groups: u32,
}

enum Command {
    Call(Call),
    Copy { from: (wgpu::Buffer, u64), to: (wgpu::Buffer, u64), bytes: u64 },
    Clear { buffer: wgpu::Buffer, bytes: u64 },
}

/// A read-back buffer that gets the ledger after `bytes`, and is mapped once its submission has ended.
pub(super) struct Read {
    pub staging: wgpu::Buffer,
    pub bytes: u64,
    pub mapped: mpsc::Sender<std::result::Result<(), wgpu::BufferAsyncError>>,
}

/// A submission, perhaps one that has yet to be made.
#[derive(Clone)]
pub(super) struct Ticket {
    /// Counted from 1, as the ledger counts them.
    pub number: u32,
    /// Once it has been made: wgpu's name for it, and the bytes that had been uploaded by then.
    pub index: Arc<OnceLock<(Option<wgpu::SubmissionIndex>, u64)>>,
}

pub(super) struct Recorder {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pub counters: Counters,
    commands: Vec<Command>,
    reads: Vec<Read>,
    /// The parameters of the calls, and the buffer that they go to at the start of their submission.
    constants: Vec<u8>,
    constant_buffer: wgpu::Buffer,
    dispatches: usize,
    moved_bytes: usize,
    pub ticket: Ticket,
    belt: StagingBelt,
    /// The belt's buffers, to count them.
    staging_buffers: HashSet<wgpu::Buffer>,
    bind_groups: HashMap<(PipelineKey, Vec<wgpu::Buffer>), wgpu::BindGroup>,
    pub shaders_run: BTreeSet<&'static str>,
    pub timer: Option<Timer>,
}

impl Recorder {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        // The last call may add a whole table of jobs, and a binding always spans one.
        let size = MAX_CONSTANT_BYTES + 2 * Entry::Jobs.parameter_window();
        let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST;
        Self {
            device: device.clone(),
            queue: queue.clone(),
            counters: Counters::default(),
            commands: Vec::new(),
            reads: Vec::new(),
            constants: Vec::new(),
            constant_buffer: create(device, size as u64, usage),
            dispatches: 0,
            moved_bytes: 0,
            ticket: Ticket { number: 1, index: Arc::default() },
            belt: StagingBelt::new(device.clone(), STAGING_BYTES as u64),
            staging_buffers: HashSet::new(),
            bind_groups: HashMap::new(),
            shaders_run: BTreeSet::new(),
            timer: device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Timer::new(device, queue)),
        }
    }

    pub fn is_full(&self) -> bool {
        // The marker is still to come.
        self.dispatches + 1 >= MAX_DISPATCHES
            || self.moved_bytes >= MAX_MOVED_BYTES
            || self.constants.len() >= MAX_CONSTANT_BYTES
    }

    pub fn dispatch(&mut self, call: Dispatch<'_>) {
        let offsets = [call.parameters, bytemuck::bytes_of(&call.launch)].map(|bytes| {
            let offset = self.constants.len();
            self.constants.extend_from_slice(bytes);
            self.constants.resize(self.constants.len().next_multiple_of(SLOT), 0);
            offset as u32
        });
        let buffers = call.buffers.iter().map(|storage| storage.inner.clone()).collect();
        let bindings = self.bind_groups.entry(((call.shader.name, call.shader.variant), buffers));
        let bindings = bindings.or_insert_with(|| bind_group(&self.device, &self.constant_buffer, &call)).clone();
        self.shaders_run.insert(call.shader.name);
        self.dispatches += 1;
        self.moved_bytes += call.bytes;
        self.counters.dispatches += 1;
        self.counters.moved_bytes += call.bytes as u64;
        let Dispatch { shader, pipeline, launch, .. } = call;
        self.commands.push(Command::Call(Call {
            name: shader.name,
            pipeline,
            bindings,
            offsets,
            groups: launch.groups,
        }));
    }

    pub fn clear(&mut self, buffer: &wgpu::Buffer, bytes: u64) {
        self.commands.push(Command::Clear { buffer: buffer.clone(), bytes });
    }

    /// Queues the upload of whole words that fit one staging buffer.
    pub fn write(&mut self, target: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let Some(size) = BufferSize::new(bytes.len() as u64) else { return Ok(()) };
        let staged = self.belt.allocate(size, BufferSize::MIN);
        staged.get_mapped_range_mut().map_err(failed)?.copy_from_slice(bytes);
        self.counters.buffers += u64::from(self.staging_buffers.insert(staged.buffer().clone()));
        self.counters.uploaded_bytes += size.get();
        let from = (staged.buffer().clone(), staged.offset());
        self.commands.push(Command::Copy { from, to: (target.clone(), offset), bytes: size.get() });
        Ok(())
    }

    /// Queues the copy of part of a buffer to a read-back buffer.
    pub fn read(&mut self, source: &wgpu::Buffer, offset: u64, read: Read) {
        self.commands.push(Command::Copy {
            from: (source.clone(), offset),
            to: (read.staging.clone(), 0),
            bytes: read.bytes,
        });
        self.reads.push(read);
    }

    /// Submits the queued commands, if there are any, and ends them with the marker, whose `pipeline` is given.
    pub fn submit(&mut self, pipeline: Arc<Pipeline>, ledger: &Storage, pool: &Pool) -> Result<()> {
        if pool.has_freed() || self.bind_groups.len() > MAX_BIND_GROUPS {
            self.bind_groups.clear();
        }
        if self.commands.is_empty() {
            return Ok(());
        }
        let launch = Launch { count: 1, groups: 1, jobs: 0 };
        self.dispatch(Dispatch { shader: MARKER, pipeline, parameters: &[], buffers: &[ledger], launch, bytes: 0 });
        let constants = std::mem::take(&mut self.constants);
        self.write(&self.constant_buffer.clone(), 0, &constants)?;
        // That upload was queued last, and must come first.
        self.commands.rotate_right(1);

        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.encode(&mut encoder);
        for Read { staging, bytes, mapped } in self.reads.drain(..) {
            encoder.copy_buffer_to_buffer(&ledger.inner, 0, &staging, bytes, ledger.inner.size());
            encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| drop(mapped.send(result)));
        }
        self.belt.finish_and_recall_on_submit(&encoder);
        let next = Ticket { number: self.ticket.number + 1, index: Arc::default() };
        let made = (self.queue.submit([encoder.finish()]), self.counters.uploaded_bytes);
        std::mem::replace(&mut self.ticket, next).index.get_or_init(|| made);
        self.dispatches = 0;
        self.moved_bytes = 0;
        self.counters.submissions += 1;
        Ok(())
    }

    /// Calls that follow one another share a pass, unless each is timed.
    fn encode(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let mut stamps = self.timer.as_ref().map(|timer| timer.begin(self.ticket.number));
        let shares_pass = |a: &Command, b: &Command| matches!((a, b), (Command::Call(_), Command::Call(_)));
        for run in self.commands.chunk_by(|a, b| self.timer.is_none() && shares_pass(a, b)) {
            match &run[0] {
                Command::Copy { from, to, bytes } => {
                    encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes)
                }
                Command::Clear { buffer, bytes } => encoder.clear_buffer(buffer, 0, Some(*bytes)),
                Command::Call(first) => {
                    let timestamp_writes = stamps.as_mut().map(|stamps| stamps.around(first.name));
                    let mut pass =
                        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
                    for command in run {
                        let Command::Call(call) = command else { unreachable!("a run of calls") };
                        pass.set_pipeline(&call.pipeline.inner);
                        pass.set_bind_group(0, &call.bindings, &call.offsets);
                        pass.dispatch_workgroups(call.groups, 1, 1);
                    }
                }
            }
        }
        if let Some((timer, stamps)) = self.timer.as_mut().zip(stamps) {
            timer.end(&self.device, stamps, encoder);
        }
        self.commands.clear();
    }
}

fn bind_group(device: &wgpu::Device, constants: &wgpu::Buffer, call: &Dispatch<'_>) -> wgpu::BindGroup {
    let constant = |(binding, bytes): (u32, usize)| {
        let window = wgpu::BufferBinding { buffer: constants, offset: 0, size: BufferSize::new(bytes as u64) };
        wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(window) }
    };
    let mut entries = Vec::from([(0, call.shader.entry.parameter_window()), (LAUNCH_BINDING, SLOT)].map(constant));
    for (&binding, storage) in call.pipeline.bindings.iter().zip(call.buffers) {
        entries.push(wgpu::BindGroupEntry { binding, resource: storage.inner.as_entire_binding() });
    }
    let label = Some(call.shader.name);
    device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout: &call.pipeline.layout, entries: &entries })
}
