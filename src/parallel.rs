//! Parallel loops whose results, errors included, do not depend on timing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::Result;

/// Maps in parallel, and reports the first failure in order.
pub fn try_map<I, U: Send>(items: I, map: impl Fn(I::Item) -> Result<U> + Send + Sync) -> Result<Vec<U>>
where
    I: IntoParallelIterator<Iter: IndexedParallelIterator>,
{
    items.into_par_iter().with_max_len(1).map(map).collect::<Vec<_>>().into_iter().collect()
}

/// How many large things to make at one time.
pub fn few_at_once() -> usize {
    rayon::current_num_threads().min(8)
}

/// Makes something large of each item in parallel, a few at a time, and uses each in order.
pub fn stream<T: Sync, U: Send>(
    items: &[T],
    make: impl Fn(&T) -> Result<U> + Send + Sync,
    mut consume: impl FnMut(&T, U) -> Result<()>,
) -> Result<()> {
    for group in items.chunks(few_at_once()) {
        group.iter().zip(try_map(group, &make)?).try_for_each(|(item, made)| consume(item, made))?;
    }
    Ok(())
}

/// Locks a mutex, also after a thread has panicked with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
