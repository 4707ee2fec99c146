//! Prefix sums and running maxima of 64-bit integers, by reduce-then-scan.

use super::length::MOST_PARTS;
use super::shader::{SCAN_APPLY, SCAN_REDUCE};
use super::{Buffer, Gpu, Length};
use crate::Result;

/// What each value is replaced by. The order is that of `mode` in `shaders/include/parts.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scan {
    /// The sum of it and all before it.
    Sum,
    /// The maximum of it and all before it.
    Maximum,
    /// The maximum of it and all after it.
    MaximumBackward,
}

impl Gpu {
    /// Scans the first values of an array in place.
    pub(crate) fn scan(&self, values: &Buffer<u64>, length: &Length, scan: Scan) -> Result<()> {
        let totals = self.scratch::<u64>(MOST_PARTS)?;
        let run =
            |shader| self.run_on_parts(shader, scan as u32, length, &[values.bind(), totals.bind()], length.parts());
        if !length.is_one_part() {
            run(SCAN_REDUCE)?;
        }
        run(SCAN_APPLY)
    }

    /// Scans a whole array in place.
    pub(crate) fn scan_all(&self, values: &Buffer<u64>, scan: Scan) -> Result<()> {
        self.scan(values, &Length::exactly(values.len()), scan)
    }
}
