//! Prefix sums and running maxima of 64-bit integers, by reduce-then-scan.

use bytemuck::{Pod, Zeroable};

use super::shader::SCAN;
use super::{Buffer, Gpu, Length, MAX_PARTS, Shader, Storage};
use crate::Result;

/// An array of up to this many values is scanned by one workgroup, in one dispatch.
const MAX_SINGLE_PART: usize = 8192;

/// What each value is replaced by. The order is that of the constants in `shaders/primitives/scan.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scan {
    /// The sum of it and all before it.
    Sum,
    /// The maximum of it and all before it.
    Maximum,
    /// The maximum of it and all after it.
    MaximumBackward,
}

/// `Parameters` in `shaders/include/scanning.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    most: u32,
    phase: u32,
    argument: u32,
}

/// The phases of `shaders/include/scanning.wgsl`.
const REDUCE: u32 = 0;
const APPLY: u32 = 1;
const WHOLE: u32 = 2;

impl Gpu {
    /// Scans the first values of an array in place.
    pub(crate) fn scan(&self, values: &Buffer<u64>, length: &Length, scan: Scan) -> Result<()> {
        self.scan_with(SCAN, scan as u32, &[values], length, 1)
    }

    /// Scans a whole array in place.
    pub(crate) fn scan_all(&self, values: &Buffer<u64>, scan: Scan) -> Result<()> {
        self.scan(values, &Length::exactly(values.len()), scan)
    }

    /// Runs a kernel that includes `shaders/include/scanning.wgsl`, which scans `rows` sequences side by side.
    pub(crate) fn scan_with(
        &self,
        shader: Shader,
        argument: u32,
        buffers: &[&Storage],
        length: &Length,
        rows: usize,
    ) -> Result<()> {
        let totals = self.scratch::<u64>(rows * MAX_PARTS)?;
        let buffers = [&[length.storage(self), &totals], buffers].concat();
        let run = |phase: u32, parts: usize, bytes_per_value: usize| {
            let parameters = Parameters { most: length.most as u32, phase, argument };
            self.run(shader, parameters, &buffers, length.work(rows * parts, rows * bytes_per_value))
        };
        if length.most <= MAX_SINGLE_PART {
            return run(WHOLE, 1, 16);
        }
        run(REDUCE, length.parts(), 8)?;
        run(APPLY, length.parts(), 16)
    }
}
