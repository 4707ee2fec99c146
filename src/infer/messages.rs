//! A factor's messages for arrays that come from outside.

use crate::Result;
use crate::backend::{Backend, Truth};
use crate::data::check_labels;
use crate::error::ensure;
use crate::factor::pascal::MAX_VARIABLES;

/// A factor's answer to its incoming messages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Messages {
    /// `m(1) − m(0)` for each variable.
    pub outgoing: Vec<f32>,
    /// A labelling that maximises the factor plus the incoming messages. Void variables are 0.
    pub labels: Vec<u8>,
}

/// All max-product messages of the factor `1 − IoU`, within `0.001/P` for `P` true foreground pixels.
///
/// `incoming` holds `m(1) − m(0)` for each pixel and may be infinite. `truth` holds 0, 1, and 255 for void.
///
/// ```
/// let answer = holseg::pascal_messages(&holseg::Cpu, &[9.0, 9.0, -9.0], &[1, 1, 0])?;
/// // With the others held right, missing a pixel loses 1/2 of the IoU and adding one loses 1/3.
/// assert_eq!(answer.outgoing, [-0.5, -0.5, 1.0 / 3.0]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn pascal_messages<B: Backend>(backend: &B, incoming: &[f32], truth: &[u8]) -> Result<Messages> {
    ensure!(
        incoming.len() == truth.len(),
        "there are {} incoming messages but {} true labels",
        incoming.len(),
        truth.len()
    );
    ensure!(
        incoming.len() <= MAX_VARIABLES,
        "there are {} variables; at most {MAX_VARIABLES} are supported",
        incoming.len()
    );
    let nan = incoming.iter().position(|message| message.is_nan());
    ensure!(nan.is_none(), "incoming message {} is NaN", nan.unwrap_or(0));
    check_labels(truth)?;
    if incoming.is_empty() {
        return Ok(Messages::default());
    }
    let (outgoing, labels) = backend.pascal(&backend.upload(incoming)?, &Truth::new(backend, truth)?, 1.0)?;
    Ok(Messages { outgoing: backend.download(&outgoing, incoming.len())?, labels: backend.download_labels(&labels)? })
}
