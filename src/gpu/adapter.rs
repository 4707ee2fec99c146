//! Finding adapters.

use std::sync::OnceLock;

use wgpu::{Backends, DeviceType, Instance, InstanceDescriptor};

/// A graphics adapter that can run compute shaders.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(super) inner: wgpu::Adapter,
    /// Its name.
    pub name: String,
    /// `vulkan`, `metal` or `dx12`.
    pub api: &'static str,
    /// `discrete`, `integrated`, `virtual`, `other` or `software`.
    pub kind: &'static str,
    /// Its driver's name and version.
    pub driver: String,
}

impl Adapter {
    /// Whether it is a real GPU, rather than an emulation on the CPU.
    pub fn is_hardware(&self) -> bool {
        self.kind != "software"
    }

    /// Whether it is a card with memory of its own.
    pub fn is_discrete(&self) -> bool {
        self.kind == "discrete"
    }

    /// The fewest lanes in a subgroup, if scans and sorts can use its subgroups.
    pub fn subgroup_lanes(&self) -> Option<u32> {
        let wgpu::AdapterInfo { subgroup_min_size: least, subgroup_max_size: most, .. } = self.inner.get_info();
        // The kernels size their workgroups by the narrowest subgroup, which is wasteful if that may be far off.
        let suits = least >= 4 && most <= 64 && (least == most || least >= 32);
        (suits && self.inner.features().contains(wgpu::Features::SUBGROUP)).then_some(least)
    }
}

impl std::fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}, {}, {}", self.name, self.api, self.kind)
    }
}

/// The adapters of this machine, likely fastest first. `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` narrow the list.
pub fn adapters() -> Vec<Adapter> {
    const KINDS: [(DeviceType, &str); 5] = [
        (DeviceType::DiscreteGpu, "discrete"),
        (DeviceType::IntegratedGpu, "integrated"),
        (DeviceType::VirtualGpu, "virtual"),
        (DeviceType::Other, "other"),
        (DeviceType::Cpu, "software"),
    ];
    // Some Vulkan loaders crash when threads create and destroy instances at once.
    static INSTANCE: OnceLock<Instance> = OnceLock::new();
    let _stage = crate::profile::stage("finding adapters");
    let instance = INSTANCE.get_or_init(|| {
        // The driver's debug layers are for wgpu's developers, and print to standard output.
        let quiet = InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..InstanceDescriptor::new_without_display_handle()
        };
        Instance::new(quiet.with_env())
    });
    let found = pollster::block_on(instance.enumerate_adapters(Backends::all()));
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    let mut adapters = Vec::new();
    for (device_type, kind) in KINDS {
        for inner in &found {
            let info = inner.get_info();
            if info.device_type == device_type && info.name.to_lowercase().contains(&wanted) {
                let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
                adapters.push(Adapter {
                    inner: inner.clone(),
                    name: info.name,
                    api: info.backend.to_str(),
                    kind,
                    driver,
                });
            }
        }
    }
    adapters
}
