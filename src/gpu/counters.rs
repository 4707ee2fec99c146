//! What a device has been asked to do.

use serde::Serialize;

/// Totals since a device was opened. They do not depend on how fast it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Kernel calls.
    pub dispatches: u64,
    /// Batches of calls that were handed to the driver.
    pub submissions: u64,
    /// The times that the host has stopped for a submission to end.
    pub waits: u64,
    /// Buffers that were made, rather than used again.
    pub buffers: u64,
    /// Bytes from the host to the device.
    pub uploaded_bytes: u64,
    /// Bytes from the device to the host.
    pub downloaded_bytes: u64,
    /// Bytes that kernels have read and written, as each call declares them. Where the data decides the work, as in the
    /// cut, the kernel counts them itself, and they are known up to the last wait.
    pub moved_bytes: u64,
}

impl std::ops::Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            dispatches: self.dispatches - earlier.dispatches,
            submissions: self.submissions - earlier.submissions,
            waits: self.waits - earlier.waits,
            buffers: self.buffers - earlier.buffers,
            uploaded_bytes: self.uploaded_bytes - earlier.uploaded_bytes,
            downloaded_bytes: self.downloaded_bytes - earlier.downloaded_bytes,
            moved_bytes: self.moved_bytes - earlier.moved_bytes,
        }
    }
}
