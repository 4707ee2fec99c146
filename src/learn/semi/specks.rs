//! The guard against inventing foreground in a set that is mostly clean.

use super::label_statistics::LabelStatistics;
use crate::Result;
use crate::backend::Backend;
use crate::data::LabelCounts;
use crate::infer::field_of;
use crate::learn::set::{Loaded, Store};
use crate::model::Model;

/// The new model has been trained on these very images, so it must do better there to do as well on others.
const DEMAND: f64 = 0.7;

/// Whether the second model finds clearly less than the first in the images that either takes for empty.
pub fn finds_fewer_specks<B: Backend>(
    backend: &B,
    store: &Store<'_>,
    evidence: &LabelStatistics,
    images: &[usize],
    [old, new]: [&Model; 2],
) -> Result<bool> {
    let share = |model: &Model, loaded: &Loaded| -> Result<f64> {
        let labels = field_of(backend, model, &loaded.pyramid)?.best_labels(backend)?;
        Ok(LabelCounts::of(&labels).foreground as f64 / labels.len() as f64)
    };
    let shares = store.map(images, |loaded| Ok([share(old, loaded)?, share(new, loaded)?]))?;
    let in_empty = || shares.iter().filter(|[old, new]| evidence.looks_empty(old.min(*new)));
    Ok(in_empty().map(|[_, new]| new).sum::<f64>() <= DEMAND * in_empty().map(|[old, _]| old).sum::<f64>())
}
