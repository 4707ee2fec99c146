//! WGSL sources, built into the binary.

/// Threads in a workgroup. `WORKGROUP` in `shaders/include/threads.wgsl`.
pub(crate) const WORKGROUP: usize = 64;

/// One kernel. Its entry point is `main`; binding 0 is its parameters and the rest are its buffers, in order.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// The name of its file in `shaders/`.
    pub name: &'static str,
    /// Its whole source, with what it includes.
    pub source: &'static str,
}

/// Defines a constant for each `NAME = "file" + "include"…;`, and `SHADERS`, the list of them.
macro_rules! shaders {
    ($($constant:ident = $name:literal $(+ $include:literal)*;)*) => {
        $(pub(super) const $constant: $crate::gpu::Shader = $crate::gpu::Shader {
            name: $name,
            source: concat!(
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
    SCAN_REDUCE = "scan_reduce" + "fixed" + "scan";
    SCAN_APPLY = "scan_apply" + "fixed" + "scan";
    RADIX_COUNT = "radix_count" + "radix";
    RADIX_SCATTER = "radix_scatter" + "radix";
}
