//! Prefix sums and running maxima of 64-bit integers, by reduce-then-scan: no workgroup ever waits for another.

use std::ops::Range;

use super::shader::{SCAN_APPLY, SCAN_REDUCE};
use super::{Buffer, Gpu};
use crate::Result;

/// Values that one thread scans. `ITEMS` in `shaders/include/scan.wgsl`.
const ITEMS: usize = 16;

/// What each value is replaced by.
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
    /// Scans part of an array in place.
    pub(crate) fn scan(&self, values: &Buffer<u64>, range: Range<usize>, scan: Scan) -> Result<()> {
        let parameters = [
            range.start as u32,
            range.len() as u32,
            u32::from(scan != Scan::Sum),
            u32::from(scan == Scan::MaximumBackward),
        ];
        let threads = range.len().div_ceil(ITEMS);
        let totals = self.buffer::<u64>(threads)?;
        if threads > 1 {
            self.run(SCAN_REDUCE, &parameters, &[values.bind(), totals.bind()], threads)?;
            self.scan(&totals, 0..threads, if scan == Scan::Sum { Scan::Sum } else { Scan::Maximum })?;
        }
        self.run(SCAN_APPLY, &parameters, &[values.bind(), totals.bind()], threads)
    }
}
