//! The PASCAL factor's messages for arrays that come from outside.

use crate::backend::{Backend, Truth};
use crate::data::{LabelCounts, check_labels};
use crate::factor::pascal::{MAX_VARIABLES, refuse_nan};
use crate::{Result, ensure};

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
    let counts = checked_counts(incoming, truth)?;
    if incoming.is_empty() { Ok(()) } else { backend.pascal_from_host(incoming, truth, counts, outgoing) }
}

/// A labelling that maximises `1 − IoU` plus the incoming messages. Void pixels are 0.
pub fn pascal_labels<B: Backend>(backend: &B, incoming: &[f32], truth: &[u8]) -> Result<Vec<u8>> {
    checked_counts(incoming, truth)?;
    refuse_nan(incoming)?;
    backend.download_labels(&backend.pascal_labels(&backend.upload(incoming)?, &Truth::new(backend, truth)?, 1.0)?)
}

fn checked_counts(incoming: &[f32], truth: &[u8]) -> Result<LabelCounts> {
    ensure!(
        incoming.len() == truth.len(),
        "there are {} incoming messages but {} true labels",
        incoming.len(),
        truth.len()
    );
    check_count(incoming)?;
    let counts = LabelCounts::of(truth);
    if counts.known() < truth.len() {
        check_labels(truth)?;
    }
    Ok(counts)
}

pub(crate) fn check_count(incoming: &[f32]) -> Result<()> {
    ensure!(
        incoming.len() <= MAX_VARIABLES,
        "there are {} variables; at most {MAX_VARIABLES} are supported",
        incoming.len()
    );
    Ok(())
}
