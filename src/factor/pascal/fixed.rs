//! The factor's values in fixed point, and the slots that costs are counted in.

use crate::data::LabelCounts;

/// `FRACTION` in `shaders/include/fixed.wgsl`.
pub const FRACTION: u32 = 36;
pub(crate) const ONE: u64 = 1 << FRACTION;

/// The width of a bucket of costs. This and the next four are in `shaders/pascal/include/pascal.wgsl` too.
pub const WIDTH: u64 = ONE / 1024;
/// A side's slots are: costs of 0, the buckets, costs of 1, and an end mark. Foreground comes first.
pub const ONES: usize = 1025;
pub const END: usize = 1026;
pub(crate) const SLOTS: usize = 1027;
/// A key's top two bits sort foreground before background before void. The rest is a float from 0 to 1.
pub const SIDE_SHIFT: u32 = 30;

/// `P` times a key's float, at most 1. Exact, since a float's mantissa times `P` fits a double.
#[inline(always)]
pub fn cost(key: u32, counts: LabelCounts) -> u64 {
    const MANTISSA_UNIT: f64 = (1u64 << 52) as f64;
    // The factor is raised by less than the product's last bit, so that halves round up.
    let factor = (counts.foreground.max(1) as f64 * ONE as f64).next_up();
    let scaled = f64::from(f32::from_bits(key % (1 << SIDE_SHIFT))) * factor;
    let clamped = if scaled < ONE as f64 { scaled } else { ONE as f64 };
    // The bits of the sum are the nearest integer. A cast would not be vectorised.
    (clamped + MANTISSA_UNIT).to_bits() % (1 << 52)
}

impl LabelCounts {
    /// `P·IoU` in fixed point. Without foreground, `P` counts as 1.
    fn overlap(&self, missed: usize, spurious: usize) -> u64 {
        match self.foreground as u128 {
            0 => ONE * u64::from(spurious == 0),
            p => (((p * (p - missed as u128)) << FRACTION) / (p + spurious as u128)) as u64,
        }
    }

    /// `P·F` for counts of errors and what they cost. An offset keeps it above any one cost, and so unsigned.
    pub(crate) fn objective(&self, [missed, spurious]: [usize; 2], paid: u64) -> u64 {
        (self.known() as u64 + 2) * ONE - self.overlap(missed, spurious) - paid
    }

    /// What any false negative earns, in fixed point.
    pub(crate) fn miss_earns(&self, spurious: usize) -> u64 {
        self.overlap(self.foreground.saturating_sub(1), spurious)
    }

    /// Whether one more false positive earns more than it costs.
    pub(crate) fn addition_pays(&self, [missed, spurious]: [usize; 2], cost: u64) -> bool {
        let (p, union) = (self.foreground as f64, (self.foreground + spurious) as f64);
        union == 0.0 || cost as f64 * union * (union + 1.0) < p * (p - missed as f64) * ONE as f64
    }
}
