//! Finding the images to segment in a folder that may hold their masks and earlier results too.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::one_folder;
use super::one_folder::take_results;
use crate::io::Entry;
use crate::io::images::list_reachable;
use crate::io::paths::identity;
use crate::{Error, Result};

/// What a folder holds for a command that needs no labels.
#[non_exhaustive]
pub struct Inputs {
    /// The images, in order of name.
    pub images: Vec<Entry>,
    pub notes: Vec<String>,
    /// The links and subfolders that cannot be read.
    pub failures: Vec<Error>,
}

/// Lists the images in some files and folders that training would take for images: neither the masks that lie among
/// them, nor the results that `predict` has written there. It is an error only if there is one path and that fails.
pub fn list_inputs(paths: &[impl AsRef<Path>]) -> Result<Inputs> {
    let mut inputs = Inputs { images: Vec::new(), notes: Vec::new(), failures: Vec::new() };
    // A shell turns `folder/*` into its files, which must then mean what the folder does.
    let mut files: BTreeMap<&Path, Vec<Entry>> = BTreeMap::new();
    for path in paths.iter().map(AsRef::as_ref) {
        match list_reachable(path) {
            Ok((images, _)) if !path.is_dir() => files.entry(path.parent().unwrap_or(path)).or_default().extend(images),
            Ok((images, failures)) => {
                inputs.failures.extend(failures);
                inputs.add(images, path);
            }
            Err(error) if paths.len() == 1 => return Err(error),
            Err(error) => inputs.failures.push(error),
        }
    }
    files.into_iter().for_each(|(folder, images)| inputs.add(images, folder));
    let mut seen = HashSet::new();
    inputs.images.retain(|entry| seen.insert((identity(&entry.path), entry.key())));
    Ok(inputs)
}

impl Inputs {
    fn add(&mut self, mut images: Vec<Entry>, folder: &Path) {
        let (results, masks) = (take_results(&mut images), one_folder::take_masks(&mut images, folder));
        for (entries, what) in [(masks, "masks"), (results, "earlier results")] {
            let note = |first| format!("{} files are passed over as {what}, such as {first}", entries.len());
            self.notes.extend(entries.first().map(note));
        }
        self.images.extend(images);
    }
}
