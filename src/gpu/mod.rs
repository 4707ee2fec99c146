//! A wgpu device with buffers, kernel calls, scans and a sort. It knows nothing of segmentation.

mod adapter;
mod buffer;
mod device;
mod length;
mod pool;
mod scan;
mod shader;
mod sort;

pub use adapter::{Adapter, adapters};
pub use buffer::Buffer;
pub(crate) use device::Launch;
pub use device::{Fault, Gpu};
pub(crate) use length::Length;
pub(crate) use scan::Scan;
pub use shader::Shader;
pub(crate) use shader::{SHADERS, WORKGROUP, shaders};
