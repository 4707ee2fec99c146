//! WGSL sources, built into the binary.

/// Threads in a workgroup. `WORKGROUP` in `shaders/include/threads.wgsl`.
pub(crate) const WORKGROUP: usize = 64;

/// One kernel. Its entry point is `main`; binding 0 is its parameters and the rest are its buffers, in order.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// The name of its file in `shaders/`.
    pub name: &'static str,
    pub(crate) template: &'static str,
}

impl Shader {
    /// Its whole source, with what it includes: for subgroups of at least this many lanes, or for a device without.
    pub fn source(&self, subgroup_lanes: Option<u32>) -> String {
        let cooperation = match subgroup_lanes {
            None => include_str!("../../shaders/include/teams.wgsl").to_owned(),
            Some(lanes) => format!(
                "const GROUP: u32 = {}u;\n{}",
                8 * lanes.min(32),
                include_str!("../../shaders/include/subgroups.wgsl")
            ),
        };
        self.template.replace("#cooperation", &cooperation)
    }
}

/// Defines a constant for each `NAME = "file" + "include"…;`, and `SHADERS`, the list of them.
macro_rules! shaders {
    ($($constant:ident = $name:literal $(+ $include:literal)*;)*) => {
        $(pub(super) const $constant: $crate::gpu::Shader = $crate::gpu::Shader {
            name: $name,
            template: concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/include/threads.wgsl")),
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/include/", $include, ".wgsl")),)*
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
            ),
        };)*
        pub(crate) const SHADERS: &[$crate::gpu::Shader] = &[$($constant),*];
    };
}
pub(crate) use shaders;

shaders! {
    MARKER = "marker";
    COPY = "copy";
    SCAN_REDUCE = "scan_reduce" + "fixed" + "length" + "parts";
    SCAN_APPLY = "scan_apply" + "fixed" + "length" + "parts";
    RADIX_COUNT = "radix_count" + "fixed" + "length" + "parts" + "radix";
    RADIX_OFFSETS = "radix_offsets" + "fixed" + "length" + "parts" + "radix";
    RADIX_SCATTER = "radix_scatter" + "fixed" + "length" + "parts" + "radix";
}
