//! The 0-1 loss, under which all wrong labellings are equally bad.

use super::host_field::{HostField, sign};
use super::{Margin, Violation};
use crate::data::VOID;
use crate::infer::Field;
use crate::{Backend, Result};

/// One margin for a whole canvas.
#[derive(Clone, Copy, Debug)]
pub struct ZeroOne {
    /// The margin.
    pub margin: f64,
}

impl Default for ZeroOne {
    /// The margin that training uses.
    fn default() -> Self {
        Self { margin: 2.0 }
    }
}

impl<B: Backend> Margin<B> for ZeroOne {
    /// Exact unless the truth is the best labelling and there is smoothing. Then the rival differs in one pixel.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let (mut host, truth) = (HostField::new(backend, field)?, field.truth.download(backend)?);
        let mut labels = host.cut(&host.scores.clone())?;
        let known = || (0..truth.len()).filter(|&pixel| truth[pixel] != VOID);
        if known().all(|pixel| labels[pixel] == truth[pixel]) {
            let costs = known().map(|pixel| (sign(labels[pixel]) * host.pull(&labels, pixel), pixel));
            match costs.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((cost, pixel)) if f64::from(cost) < self.margin => labels[pixel] ^= 1,
                _ => return host.judge(&labels, 0.0),
            }
        }
        host.judge(&labels, self.margin)
    }
}
