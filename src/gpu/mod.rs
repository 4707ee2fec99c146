//! A wgpu device with buffers, kernel calls, scans and a sort. It knows nothing of segmentation.
//!
//! Calls are recorded and submitted in order, and only `Gpu::fetch` and a long run of uploads make the host wait.

mod adapter;
mod buffer;
mod call;
mod counters;
mod device;
mod length;
mod pipeline;
mod pool;
mod recorder;
mod scan;
mod shader;
mod sort;
mod timer;
mod transfer;
mod tuning;

pub use adapter::{Adapter, adapters};
pub(crate) use buffer::Buffer;
pub(crate) use call::{Job, MAX_GROUPS, Work};
pub use counters::Counters;
pub use device::{Fault, Gpu};
pub(crate) use length::{Length, MAX_PARTS, TILE};
pub(crate) use pool::Storage;
pub(crate) use scan::Scan;
pub(crate) use shader::{Entry, SHADERS, Shader, shaders};
pub use tuning::Tuning;
