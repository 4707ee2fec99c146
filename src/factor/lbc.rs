//! Local border convexity (Tarlow & Zemel, 2012, eqs. 19–30): a path earns `α` unless it reads `1…10…0`.
//!
//! A path is not monotone once it has some variable off before some variable on. All others are free to take their
//! better label, so the dynamic programme needs only the cheapest such pair. It adds no more than two costs, and so
//! loses no precision on long paths.

use super::rows::answer_rows;
use crate::{Result, ensure};

/// The backward pass is kept for blocks of this many variables, which stay in cache.
const BLOCK: usize = 1 << 12;

/// `f32::min` takes three instructions to handle NaN, which cannot occur here.
#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The cheapest ways to begin and to complete a violation among some variables, each capped at `α`.
#[derive(Clone, Copy)]
struct Cheapest {
    single: f32,
    pair: f32,
}

impl Cheapest {
    /// Takes in a variable whose message favours beginning a violation by `lean`.
    #[inline(always)]
    fn with(self, lean: f32) -> Self {
        Self { single: least(self.single, -least(lean, 0.0)), pair: least(self.pair, self.single - least(-lean, 0.0)) }
    }
}

/// Refuses an `α` that is negative or not finite.
pub fn check_alpha(alpha: f32) -> Result<()> {
    ensure!(alpha >= 0.0 && alpha.is_finite(), "alpha must be finite and not negative, but is {alpha}");
    Ok(())
}

/// The messages of one path.
pub(crate) fn path_messages(incoming: &[f32], alpha: f32, outgoing: &mut [f32], scratch: &mut Vec<f32>) {
    let none = Cheapest { single: alpha, pair: alpha };
    // The state behind each block but the last waits at that block's two first places.
    let mut behind = none;
    for start in (BLOCK..incoming.len()).step_by(BLOCK).rev() {
        behind = incoming[start..].iter().take(BLOCK).rev().fold(behind, |behind, &message| behind.with(message));
        outgoing[start - BLOCK..][..2].copy_from_slice(&[behind.single, behind.pair]);
    }
    scratch.resize(incoming.len().min(BLOCK), 0.0);
    let (last, mut ahead) = (incoming.len().div_ceil(BLOCK), none);
    for (block, (incoming, outgoing)) in (1..).zip(incoming.chunks(BLOCK).zip(outgoing.chunks_mut(BLOCK))) {
        let mut behind = if block < last { Cheapest { single: outgoing[0], pair: outgoing[1] } } else { none };
        for ((&message, single), pair) in incoming.iter().zip(&mut *outgoing).zip(&mut *scratch).rev() {
            (*single, *pair, behind) = (behind.single, behind.pair, behind.with(message));
        }
        for ((&message, slot), &pair) in incoming.iter().zip(outgoing).zip(&*scratch) {
            (*slot, ahead) = (least(*slot, ahead.pair) - least(ahead.single, pair), ahead.with(-message));
        }
    }
}

/// All max-product messages of paths of `length` variables each, foreground end first.
///
/// `incoming` holds `m(1) − m(0)` for each variable and may be infinite.
///
/// ```
/// // The last variable would earn 1 by being on behind an off one. The first two would have to pay for that.
/// assert_eq!(holseg::factor::lbc::messages(&[9.0, -9.0, -9.0], 3, 1.0)?, [0.0, 0.0, 1.0]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn messages(incoming: &[f32], length: usize, alpha: f32) -> Result<Vec<f32>> {
    let mut outgoing = vec![0.0; incoming.len()];
    messages_into(incoming, length, alpha, &mut outgoing).map(|()| outgoing)
}

/// [`messages`] into an array of the caller's.
pub fn messages_into(incoming: &[f32], length: usize, alpha: f32, outgoing: &mut [f32]) -> Result<()> {
    check_alpha(alpha)?;
    let answer = |incoming: &[f32], outgoing: &mut [f32], scratch: &mut Vec<f32>| {
        path_messages(incoming, alpha, outgoing, scratch);
        true
    };
    answer_rows(incoming, length, outgoing, answer).map(drop)
}
