//! The cardinality factor `h(Σy)`, for any potential, by sort and scan.
//!
//! Both backends work in 64-bit fixed point, in units of about 2⁻⁶⁰ of the sum of the inputs' sizes. The functions here
//! are the CPU twins of the shaders of the same names.

use rayon::prelude::*;

use super::primitives::{before, scan, sort_pairs};
use crate::gpu::Scan;

/// Added to every potential, so that values are unsigned whatever is added or taken away.
const OFFSET: u64 = 1 << 62;

/// A potential in fixed point.
pub struct Potential {
    /// One for each count, from none to all.
    pub(crate) values: Vec<u64>,
    /// The unit is 2 to this power.
    pub(crate) exponent: i32,
    /// What clamping has taken from every message.
    excess: f64,
}

impl Potential {
    /// Rounds a potential for finite inputs. It may hold −∞, but not throughout.
    ///
    /// Any count between none and all can be had with any one variable on or off. So one that falls short of the best
    /// of those by more than all inputs together decides nothing, and an end that is so far above it decides alone.
    pub(crate) fn new(incoming: &[f32], potential: &[f64]) -> Self {
        let reach = incoming.iter().map(|&message| f64::from(message.abs())).sum::<f64>().max(1e-60);
        let exponent = reach.log2().ceil() as i32 - 60;
        let (per_unit, last) = (f64::from(-exponent).exp2(), incoming.len());
        let level = potential[1..last].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let fixed = |value: &f64| {
            let above = if *value == f64::NEG_INFINITY { -reach } else { (value - level).clamp(-reach, reach) };
            OFFSET.wrapping_add_signed((above * per_unit).round() as i64)
        };
        let excess = match [potential[0], potential[last]].map(|end| end - level > reach) {
            [true, true] => potential[last] - potential[0],
            [true, false] => level - potential[0] + reach,
            [false, true] => potential[last] - level - reach,
            [false, false] => 0.0,
        };
        Self { values: potential.par_iter().map(fixed).collect(), exponent, excess }
    }

    /// Turns messages in units into plain ones.
    pub(crate) fn restore(&self, messages: &mut [f32]) {
        let unit = f64::from(self.exponent).exp2();
        messages.par_iter_mut().for_each(|message| *message = (f64::from(*message) * unit + self.excess) as f32);
    }
}

/// A key by which the largest message sorts first. It is its own inverse, on bits.
fn cardinality_key(bits: u32) -> u32 {
    if bits >> 31 == 0 { bits ^ 0x7fff_ffff } else { bits }
}

/// The message of a rank in units, as two's complement. The rounding is dithered, so that equal inputs do not drift.
fn cardinality_item(key: u32, rank: u32, exponent: i32) -> u64 {
    let bits = cardinality_key(key);
    let power = (bits >> 23 & 0xff) as i32;
    let mantissa = u64::from(bits & 0x7f_ffff | u32::from(power > 0) << 23);
    let size = match power.max(1) - 150 - exponent {
        _ if mantissa == 0 => 0,
        shift @ 0.. => mantissa << shift,
        shift => ((mantissa << 32 >> (-shift).min(63)) + u64::from(rank.wrapping_mul(0x9e37_79b9))) >> 32,
    };
    if bits >> 31 == 0 { size } else { size.wrapping_neg() }
}

/// The message to each variable, in units.
pub(crate) fn cardinality_differences(incoming: &[f32], potential: &Potential) -> Vec<f32> {
    let mut pairs: Vec<(u32, u32)> =
        incoming.iter().map(|message| cardinality_key(message.to_bits())).zip(0..).collect();
    sort_pairs(&mut pairs);
    let item = |rank: usize| cardinality_item(pairs[rank].0, rank as u32, potential.exponent);
    let mut sums: Vec<u64> = (0..pairs.len()).into_par_iter().map(item).collect();
    scan(&mut sums, Scan::Sum);
    let term = |more_counted: usize, more_summed: usize, order: Scan| {
        let value = |rank: usize| potential.values[rank + more_counted].wrapping_add(before(&sums, rank + more_summed));
        let mut values: Vec<u64> = (0..pairs.len()).into_par_iter().map(value).collect();
        scan(&mut values, order);
        values
    };
    // With the variable among the largest that are counted, or not. The former include its own message.
    let side = |on: usize| rayon::join(|| term(on, 1, Scan::MaximumBackward), || term(on, 0, Scan::Maximum));
    let best =
        |(among, beyond): &(Vec<u64>, Vec<u64>), rank: usize| among[rank].wrapping_sub(item(rank)).max(beyond[rank]);
    let (on, off, mut outgoing) = (side(1), side(0), vec![0.0; pairs.len()]);
    for (rank, &(_, variable)) in pairs.iter().enumerate() {
        outgoing[variable as usize] = best(&on, rank).wrapping_sub(best(&off, rank)) as i64 as f32;
    }
    outgoing
}
