//! Compiling kernels, each once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use wgpu::{BufferBindingType, naga};

use super::{Entry, Shader};

/// The binding of `launch` in `shaders/entry/launch.wgsl`. Binding 0 has the parameters, or the jobs.
pub(super) const LAUNCH_BINDING: u32 = 15;

/// A shader's name and variant.
pub(super) type PipelineKey = (&'static str, u32);

pub(super) struct Pipeline {
    pub inner: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// The bindings of its buffers, in order.
    pub bindings: Vec<u32>,
    /// The size of its `Parameters`, which the host's struct must match.
    pub parameter_bytes: usize,
}

/// A thread that needs a kernel waits for that one alone, while others go on compiling and recording.
pub(super) type Pipelines = HashMap<PipelineKey, Arc<OnceLock<Arc<Pipeline>>>>;

impl Pipeline {
    #[allow(unsafe_code)]
    pub fn new(device: &wgpu::Device, shader: Shader, source: &str) -> Self {
        let label = Some(shader.name);
        let module = naga::front::wgsl::parse_str(source)
            .unwrap_or_else(|error| panic!("{}: {}", shader.name, error.emit_to_string(source)));
        let parameters = module.types.iter().find(|(_, found)| found.name.as_deref() == Some("Parameters"));
        let parameter_bytes = parameters.expect("every kernel has them").1.inner.size(module.to_ctx()) as usize;
        let entries = layout_entries(&module);
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        // The counter that wgpu would add to each loop keeps drivers from unrolling it, and so keeps a thread's arrays
        // out of its registers. Bounds checks stay.
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
        // SAFETY: every loop in `shaders/` counts to a bound, or halves a range.
        let module =
            unsafe { device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks) };
        let inner = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &module,
            entry_point: Some("main"),
            // Metal would clear it with a single thread. Kernels write what they read.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        let bindings =
            entries.iter().map(|entry| entry.binding).filter(|binding| (1..LAUNCH_BINDING).contains(binding));
        Self { inner, layout, bindings: bindings.collect(), parameter_bytes }
    }
}

/// The bindings that a module declares. Those that change with each call get an offset, so that bind groups last.
fn layout_entries(module: &naga::Module) -> Vec<wgpu::BindGroupLayoutEntry> {
    let entry = |(_, variable): (_, &naga::GlobalVariable)| {
        let binding = variable.binding?.binding;
        let ty = match variable.space {
            naga::AddressSpace::Storage { access } => {
                BufferBindingType::Storage { read_only: !access.contains(naga::StorageAccess::STORE) }
            }
            _ => BufferBindingType::Uniform,
        };
        let has_dynamic_offset = matches!(binding, 0 | LAUNCH_BINDING);
        Some(wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None },
            count: None,
        })
    };
    let mut entries: Vec<_> = module.global_variables.iter().filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.binding);
    entries
}

impl Entry {
    /// The bytes that binding 0 spans.
    pub(super) fn parameter_window(self) -> usize {
        if self == Self::Jobs { 64 << 10 } else { 256 }
    }
}
