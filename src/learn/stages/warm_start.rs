//! Fitting the winner of the trials by the log loss, which gets near a good model far sooner than the hinge does.

use crate::learn::run::{Run, WARM_START_ROUNDS};
use crate::learn::select::Tuned;
use crate::learn::steps::{Fitting, Likelihood};
use crate::{Backend, Result};

/// Returns the model, and the state to go on from. Nothing is waited for until the last round has been queued.
pub fn warm_start<B: Backend>(run: &Run<'_, '_, B>, fit: Likelihood) -> Result<(Tuned, Likelihood)> {
    let rounds = if run.is_short { WARM_START_ROUNDS / 3 } else { WARM_START_ROUNDS };
    let mut fitting = Fitting::resume(run.trainer.backend, fit)?;
    for round in 0..rounds {
        let done = round as f32 / rounds as f32;
        run.report_work(done.into())?;
        fitting.round(&run.set.train(), 1.0 - 0.8 * done)?;
    }
    let fit = fitting.fetch()?.wait()?;
    Ok((run.held_out.tune(&run.set.store, &fit.averaged(), None)?, fit))
}
