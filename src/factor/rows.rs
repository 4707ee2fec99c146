//! Arrays that hold one path a row.

use rayon::prelude::*;

use super::pascal::refuse_nan;
use crate::{Result, ensure};

/// The fewest variables worth a task of their own.
const TASK: usize = 1 << 15;

/// Answers each row of `length` incoming messages, in parallel. Returns the first row for which `answer` is false.
pub(super) fn answer_rows(
    incoming: &[f32],
    length: usize,
    outgoing: &mut [f32],
    answer: impl Fn(&[f32], &mut [f32], &mut Vec<f32>) -> bool + Sync,
) -> Result<Option<usize>> {
    let count = incoming.len();
    ensure!(count == outgoing.len(), "there are {count} incoming messages but room for {}", outgoing.len());
    ensure!(count.is_multiple_of(length), "{count} incoming messages do not make whole paths of {length}");
    refuse_nan(incoming)?;
    if incoming.is_empty() {
        return Ok(None);
    }
    let rows = TASK.div_ceil(length);
    let tasks = incoming.par_chunks(rows * length).zip(outgoing.par_chunks_mut(rows * length)).enumerate();
    let failures = tasks.map_init(Vec::new, |scratch, (task, (incoming, outgoing))| {
        let mut paths = incoming.chunks(length).zip(outgoing.chunks_mut(length));
        paths.position(|(incoming, outgoing)| !answer(incoming, outgoing, scratch)).map(|row| task * rows + row)
    });
    Ok(failures.flatten().min())
}
