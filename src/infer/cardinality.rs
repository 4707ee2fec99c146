//! The cardinality factor's messages for arrays that come from outside, with their infinite and huge values.

use super::messages::check_count;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::refuse_nan;
use crate::{Backend, Result, ensure};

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
    cardinality_by_scale(backend, incoming, potential)
}

/// The least size among the largest finite messages, if it is over twice the sum of all smaller sizes; and that sum.
fn dominant(incoming: &[f32]) -> Option<(f32, f64)> {
    const INFINITE: usize = 255;
    // The least size and the sum of the sizes, for each exponent.
    let mut binades = [(f32::INFINITY, 0.0); INFINITE + 1];
    for size in incoming.iter().map(|message| message.abs()) {
        let (least, sum) = &mut binades[(size.to_bits() >> 23) as usize];
        *least = least.min(size);
        *sum += f64::from(size);
    }
    let with_rest = |exponent: usize| (binades[exponent].0, binades[..exponent].iter().map(|(_, sum)| sum).sum());
    (1..INFINITE).rev().map(with_rest).find(|&(least, rest)| least.is_finite() && f64::from(least) > 2.0 * rest)
}

/// Sums have 60 bits, so one huge message would round the others away. It is taken as infinite wherever no labelling
/// can gain enough to overrule it, which changes no answer.
fn cardinality_by_scale<B: Backend>(backend: &B, incoming: &[f32], potential: &[f64]) -> Result<Vec<f32>> {
    let Some((least, rest)) = dominant(incoming) else { return cardinality_at_one_scale(backend, incoming, potential) };
    let force = |&message: &f32| if message.abs() >= least { message * f32::INFINITY } else { message };
    let forced: Vec<f32> = incoming.iter().map(force).collect();
    let on = forced.iter().filter(|&&message| message == f32::INFINITY).count();
    let free = forced.iter().filter(|message| message.is_finite()).count();
    let best = |values: &[f64]| values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // For a variable beside which so many others are on, and so many free.
    let is_exact_beside = |on: usize, free: usize| {
        let [when_off, when_on] = [on, on + 1].map(|first| best(&potential[first..=first + free]));
        f64::from(least) > rest + (best(potential) - when_off.min(when_on))
    };
    let for_on = on > 0 && is_exact_beside(on - 1, free);
    let for_off = on + free < forced.len() && is_exact_beside(on, free);
    let for_free = free > 0 && is_exact_beside(on, free - 1);
    let is_exact = |&message: &f32| match message {
        f32::INFINITY => for_on,
        f32::NEG_INFINITY => for_off,
        _ => for_free,
    };
    if forced.iter().all(is_exact) {
        return cardinality_by_scale(backend, &forced, potential);
    }
    let mut outgoing = cardinality_at_one_scale(backend, incoming, potential)?;
    if forced.iter().any(is_exact) {
        let exact = cardinality_by_scale(backend, &forced, potential)?.into_iter().zip(&forced);
        for (slot, (exact, own)) in outgoing.iter_mut().zip(exact) {
            *slot = if is_exact(own) { exact } else { *slot };
        }
    }
    Ok(outgoing)
}

fn cardinality_at_one_scale<B: Backend>(backend: &B, incoming: &[f32], potential: &[f64]) -> Result<Vec<f32>> {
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
