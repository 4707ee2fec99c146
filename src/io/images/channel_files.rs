//! Images that have a file for each channel, as nnU-Net names them: `case_0000.png`, `case_0001.png` and so on.
//!
//! The frames of a film are named in the same way, so the caller must have a reason to join them.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::Entry;
use super::entry::Parts;
use crate::data::MAX_CHANNELS;
use crate::io::paths::comparable;

/// The name of the image that a file would be a channel of, and that channel's number.
fn split(entry: &Entry) -> Option<(PathBuf, usize)> {
    let (base, digits) = entry.name.file_name()?.to_str()?.rsplit_once('_')?;
    let channel = digits.parse().ok().filter(|_| digits.len() == 4 && !base.is_empty() && entry.page.is_none())?;
    Some((entry.name.with_file_name(base), channel))
}

/// The files that are numbered from 0 without a gap, at least two of them, by the name that they share.
fn groups(entries: &[Entry]) -> BTreeMap<PathBuf, Vec<usize>> {
    let mut all: BTreeMap<PathBuf, Vec<(usize, usize)>> = BTreeMap::new();
    for (index, (base, channel)) in entries.iter().enumerate().filter_map(|(index, entry)| Some((index, split(entry)?)))
    {
        all.entry(base).or_default().push((channel, index));
    }
    let in_order = |(base, mut files): (PathBuf, Vec<(usize, usize)>)| {
        files.sort_unstable();
        let is_whole = (2..=MAX_CHANNELS).contains(&files.len()) && files.iter().map(|file| file.0).eq(0..files.len());
        is_whole.then(|| (base, files.into_iter().map(|file| file.1).collect()))
    };
    all.into_iter().filter_map(in_order).collect()
}

fn join(entries: &mut Vec<Entry>, groups: BTreeMap<PathBuf, Vec<usize>>) {
    let others: HashSet<usize> = groups.values().flat_map(|files| files[1..].iter().copied()).collect();
    for (name, files) in groups {
        let paths = files.iter().map(|&index| entries[index].path.clone()).collect();
        entries[files[0]] = Entry { name, parts: Parts::Files(paths), ..entries[files[0]].clone() };
    }
    let mut indices = 0..;
    entries.retain(|_| indices.next().is_some_and(|index| !others.contains(&index)));
}

/// Joins the files whose shared name is that of one of some labels or predictions.
pub(crate) fn join_named<'a>(entries: &mut Vec<Entry>, partners: impl Iterator<Item = &'a Entry>) {
    let mut groups = groups(entries);
    if groups.is_empty() {
        return;
    }
    let file_name = |name: &PathBuf| comparable(name.file_name().unwrap_or_default().as_ref());
    let names: HashSet<String> = partners.map(|partner| file_name(&partner.name)).collect();
    groups.retain(|base, _| names.contains(&file_name(base)));
    join(entries, groups);
}

/// Joins the files of images that have as many files as a model, or a set, has channels.
///
/// Three grey frames of a film suit a colour model too. So for three channels, at least two images must be named so.
pub fn join_channel_files(entries: &mut Vec<Entry>, channels: usize) {
    let mut groups = groups(entries);
    groups.retain(|_, files| {
        files.len() == channels && entries[files[0]].open().is_ok_and(|image| image.channels() == 1)
    });
    if channels != 3 || groups.len() > 1 {
        join(entries, groups);
    }
}
