//! Finding the images to segment in a folder that may hold their masks and earlier results too.

use std::path::Path;

use super::files::{no_images, reachable_pictures};
use super::picture::is_result;
use super::{Entry, Seal, one_folder};
use crate::{Error, Result};

/// What a folder holds for a command that needs no labels.
#[non_exhaustive]
pub struct Inputs {
    /// The images, in order of name.
    pub images: Vec<Entry>,
    /// What has been passed over.
    pub notes: Vec<String>,
    /// The links and subfolders that cannot be read.
    pub failures: Vec<Error>,
}

fn is_earlier_result(entry: &Entry) -> bool {
    (entry.has_extension(&["png"]) && is_result(&entry.path))
        || (entry.has_extension(&["npy"]) && Seal::Npy.is_on(&entry.path))
}

/// Takes the files that `predict` has written out of a folder's, unless it holds nothing else. Returns them.
pub(super) fn take_results(entries: &mut Vec<Entry>) -> Vec<Entry> {
    let (results, others): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_earlier_result);
    if others.is_empty() {
        return Vec::new();
    }
    *entries = others;
    results
}

/// Lists one file, or the images in and below a folder that training on it would take for images: neither the masks
/// that lie among them, nor the results that `predict` has written there.
pub fn list_inputs(root: &Path) -> Result<Inputs> {
    let (mut images, mut failures) = reachable_pictures(root)?;
    if images.is_empty() {
        return Err(if failures.is_empty() { no_images(root) } else { failures.remove(0) });
    }
    let (results, masks) = (take_results(&mut images), one_folder::take_masks(&mut images, root));
    let note = |(entries, what): (Vec<Entry>, &str)| {
        let first = entries.first()?;
        Some(format!("{} of the files in {} are passed over as {what}, such as {first}", entries.len(), root.display()))
    };
    let notes = [(masks, "masks"), (results, "earlier results")].into_iter().filter_map(note).collect();
    Ok(Inputs { images, notes, failures })
}
