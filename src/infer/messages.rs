//! A factor's messages for arrays that come from outside.

use crate::Result;
use crate::backend::{Backend, Truth};
use crate::data::check_labels;
use crate::error::ensure;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::{MAX_VARIABLES, Sides, refuse_nan};

/// All max-product messages of the factor `1 − IoU`, within `0.001/P` for `P` true foreground pixels.
///
/// `incoming` holds `m(1) − m(0)` for each pixel and may be infinite. `truth` holds 0, 1, and 255 for void.
///
/// ```
/// let outgoing = holseg::pascal_messages(&holseg::Cpu, &[9.0, 9.0, -9.0], &[1, 1, 0])?;
/// // With the others held right, missing a pixel loses 1/2 of the IoU and adding one loses 1/3.
/// assert!(outgoing.iter().zip([-0.5, -0.5, 1.0 / 3.0]).all(|(found, exact)| (found - exact).abs() < 1e-6));
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn pascal_messages<B: Backend>(backend: &B, incoming: &[f32], truth: &[u8]) -> Result<Vec<f32>> {
    let mut outgoing = vec![0.0; incoming.len()];
    pascal_messages_into(backend, incoming, truth, &mut outgoing).map(|()| outgoing)
}

/// [`pascal_messages`] into an array of the caller's, which saves allocating one for each call.
pub fn pascal_messages_into<B: Backend>(
    backend: &B,
    incoming: &[f32],
    truth: &[u8],
    outgoing: &mut [f32],
) -> Result<()> {
    ensure!(
        incoming.len() == outgoing.len(),
        "there are {} incoming messages but room for {}",
        incoming.len(),
        outgoing.len()
    );
    let sides = checked_sides(incoming, truth)?;
    if incoming.is_empty() { Ok(()) } else { backend.pascal_from_host(incoming, truth, sides, outgoing) }
}

/// A labelling that maximises `1 − IoU` plus the incoming messages. Void pixels are 0.
pub fn pascal_labels<B: Backend>(backend: &B, incoming: &[f32], truth: &[u8]) -> Result<Vec<u8>> {
    checked_sides(incoming, truth)?;
    refuse_nan(incoming)?;
    backend.download_labels(&backend.pascal_labels(&backend.upload(incoming)?, &Truth::new(backend, truth)?, 1.0)?)
}

fn checked_sides(incoming: &[f32], truth: &[u8]) -> Result<Sides> {
    ensure!(
        incoming.len() == truth.len(),
        "there are {} incoming messages but {} true labels",
        incoming.len(),
        truth.len()
    );
    check_count(incoming)?;
    let sides = Sides::of(truth);
    if sides.known() < truth.len() {
        check_labels(truth)?;
    }
    Ok(sides)
}

/// Refuses a potential that is not one value for each count of `variables` that are on, or allows no count.
pub fn check_potential(potential: &[f64], variables: usize) -> Result<()> {
    let (found, wanted) = (potential.len(), variables + 1);
    ensure!(found == wanted, "the potential has {found} values, but {variables} variables have {wanted} counts");
    for (count, value) in potential.iter().enumerate() {
        ensure!(*value < f64::INFINITY, "the potential of the count {count} is {value}; it must be finite or -inf");
    }
    ensure!(potential.iter().any(|value| value.is_finite()), "the potential is -inf for every count");
    Ok(())
}

/// All max-product messages of the factor `potential[Σy]`, within 0.0001 of the largest input or step of the potential.
///
/// An infinite message forces a label, and a potential of −∞ forbids a count. Some labelling must remain.
///
/// ```
/// // Exactly one may be on, so each is told what the best of the others would lose.
/// let one = [f64::NEG_INFINITY, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];
/// assert_eq!(holseg::infer::cardinality_messages(&holseg::Cpu, &[3.0, 2.0, 1.0], &one)?, [-2.0, -3.0, -3.0]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn cardinality_messages<B: Backend>(backend: &B, incoming: &[f32], potential: &[f64]) -> Result<Vec<f32>> {
    check_count(incoming)?;
    check_potential(potential, incoming.len())?;
    refuse_nan(incoming)?;
    let solve = |free: &[f32], forced_on: usize| -> Result<Vec<f32>> {
        let potential = Potential::new(free, &potential[forced_on..=forced_on + free.len()]);
        let mut outgoing = backend.cardinality(free, &potential)?;
        potential.restore(&mut outgoing);
        Ok(outgoing)
    };
    let free: Vec<f32> = incoming.iter().copied().filter(|message| message.is_finite()).collect();
    let forced_on = incoming.iter().filter(|&&message| message == f32::INFINITY).count();
    ensure!(
        potential[forced_on..=forced_on + free.len()].iter().any(|value| value.is_finite()),
        "the infinite messages force from {forced_on} to {} variables on, and the potential forbids those counts",
        forced_on + free.len()
    );
    // A variable's own message has no part in what it is told. So one free one stands for all forced alike.
    let to_forced = |on: usize| solve(&[&[0.0], &free[..]].concat(), on).map(|outgoing| outgoing[0]);
    let to_on = if forced_on > 0 { to_forced(forced_on - 1)? } else { 0.0 };
    let to_off = if forced_on + free.len() < incoming.len() { to_forced(forced_on)? } else { 0.0 };
    let mut to_free = if free.is_empty() { Vec::new() } else { solve(&free, forced_on)? }.into_iter();
    let answer = |message: &f32| match *message {
        f32::INFINITY => to_on,
        f32::NEG_INFINITY => to_off,
        _ => to_free.next().expect("a message for each free variable"),
    };
    Ok(incoming.iter().map(answer).collect())
}

fn check_count(incoming: &[f32]) -> Result<()> {
    ensure!(
        incoming.len() <= MAX_VARIABLES,
        "there are {} variables; at most {MAX_VARIABLES} are supported",
        incoming.len()
    );
    Ok(())
}
