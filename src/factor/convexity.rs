//! One-sided convexity (Tarlow & Zemel, 2012, eqs. 31 and 32, swapped back): a path must read `1…10…0`.
//!
//! A variable that is on needs all before it on, and lets those behind it be on. Its message is what the first costs
//! plus what the second earns.

use super::rows::answer_rows;
use crate::{Error, Result};

/// The messages of one path. False if no monotone labelling has a finite value.
pub(crate) fn path_messages(incoming: &[f32], outgoing: &mut [f32], scratch: &mut Vec<f32>) -> bool {
    // The two terms may be large and cancel, so what is earned is kept as the sum of two floats.
    scratch.resize(incoming.len(), 0.0);
    let mut earned = 0f64;
    for ((&message, high), low) in incoming.iter().zip(&mut *outgoing).zip(&mut *scratch).rev() {
        *high = (earned as f32).min(f32::MAX);
        *low = (earned - f64::from(*high)) as f32;
        earned += f64::from(message);
        if earned.is_nan() {
            return false;
        }
        earned = earned.max(0.0);
    }
    let mut paid = 0f64;
    for ((&message, slot), &low) in incoming.iter().zip(outgoing).zip(&*scratch) {
        let is_forced_off = paid == f64::NEG_INFINITY;
        *slot = if is_forced_off { paid } else { paid + f64::from(*slot) + f64::from(low) } as f32;
        paid = (paid + f64::from(message)).min(0.0);
    }
    true
}

/// All max-product messages of paths of `length` variables each, foreground end first.
///
/// `incoming` holds `m(1) − m(0)` for each variable. Infinities force labels, and may give infinite messages. A path
/// with −∞ before +∞ has no allowed labelling, and is refused.
///
/// ```
/// // The last variable can be on only if the middle one is, which costs 1 and earns 3.
/// assert_eq!(holseg::factor::convexity::messages(&[5.0, -1.0, 3.0], 3)?, [2.0, 3.0, -1.0]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn messages(incoming: &[f32], length: usize) -> Result<Vec<f32>> {
    let mut outgoing = vec![0.0; incoming.len()];
    match answer_rows(incoming, length, &mut outgoing, path_messages)? {
        None => Ok(outgoing),
        Some(path) => Err(Error::Invalid(format!(
            "path {path} has a message of -inf before one of +inf, so no monotone labelling has a finite value"
        ))),
    }
}
