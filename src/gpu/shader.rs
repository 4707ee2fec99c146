//! WGSL sources, built into the binary.

use super::Tuning;

/// How a kernel is entered. A kernel has no `main` of its own: it defines `run`, and the entry calls that for each item
/// of the work and for no other. So no kernel can forget its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// `run(item)`, on one thread.
    Threads,
    /// `run(item, thread)`, on all `GROUP` threads of a workgroup.
    Groups,
    /// As `Threads`, for many jobs in one dispatch. Each has its own parameters.
    Jobs,
}

/// One kernel. Its buffers are bindings 1 and up.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// The path of its file in `shaders/`, without the extension.
    pub name: &'static str,
    pub(crate) entry: Entry,
    pub(crate) template: &'static str,
    /// The constant `VARIANT`, for kernels that are compiled in several sizes.
    pub(crate) variant: u32,
}

/// What a kernel gets unless it has its own: no parameters, threads that know only their lane, and as many items as the
/// host asks for.
const DEFAULTS: [(&str, &str); 3] = [
    ("struct Parameters ", "{ unused: u32 }\n"),
    ("struct Thread ", "{ @builtin(local_invocation_index) lane: u32 }\n"),
    ("fn wanted() ", "-> u32 { return launch.count; }\n"),
];

impl Shader {
    /// The same kernel with another value of `VARIANT`.
    pub(crate) const fn variant(self, variant: u32) -> Self {
        Self { variant, ..self }
    }

    /// Its whole source, with what it includes: for subgroups of at least this many lanes, or for a device without.
    pub fn source(&self, subgroup_lanes: Option<u32>, tuning: &Tuning) -> String {
        let cooperation = match subgroup_lanes {
            None => include_str!("../../shaders/include/teams.wgsl").to_owned(),
            Some(lanes) => format!(
                "const GROUP: u32 = {}u;\n{}",
                8 * lanes.min(32),
                include_str!("../../shaders/include/subgroups.wgsl")
            ),
        };
        let mut source = self.template.replace("#cooperation", &cooperation);
        for (start, rest) in DEFAULTS {
            if !source.contains(start) {
                source.extend([start, rest]);
            }
        }
        let entry = match self.entry {
            Entry::Threads => include_str!("../../shaders/entry/threads.wgsl"),
            Entry::Groups => include_str!("../../shaders/entry/groups.wgsl"),
            Entry::Jobs => include_str!("../../shaders/entry/jobs.wgsl"),
        };
        let launch = include_str!("../../shaders/entry/launch.wgsl");
        format!("{}const VARIANT: u32 = {}u;\n{launch}{entry}{source}", tuning.constants(), self.variant)
    }
}

/// Defines a constant for each `NAME = Entry "file" + "included file"…;`, and `SHADERS`, the list of them.
macro_rules! shaders {
    ($($constant:ident = $entry:ident $name:literal $(+ $include:literal)*;)*) => {
        $(pub(super) const $constant: $crate::gpu::Shader = $crate::gpu::Shader {
            name: $name,
            entry: $crate::gpu::Entry::$entry,
            template: concat!(
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $include, ".wgsl")),)*
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
            ),
            variant: 0,
        };)*
        pub(crate) const SHADERS: &[$crate::gpu::Shader] = &[$($constant),*];
    };
}
pub(crate) use shaders;

shaders! {
    MARKER = Threads "primitives/marker" + "include/ledger";
    COPY = Threads "primitives/copy";
    FILL = Threads "primitives/fill";
    SCAN = Groups "primitives/scan" + "include/fixed" + "include/cooperation" + "include/parts" + "include/scanning";
    RADIX_COUNT = Groups "primitives/radix_count"
        + "include/fixed" + "include/cooperation" + "include/parts" + "include/radix";
    RADIX_OFFSETS = Groups "primitives/radix_offsets"
        + "include/fixed" + "include/cooperation" + "include/parts" + "include/radix";
    RADIX_SCATTER = Groups "primitives/radix_scatter"
        + "include/fixed" + "include/cooperation" + "include/parts" + "include/radix";
}
