//! Telling masks from images where they share a folder.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::names::{Name, label_words};
use super::pairing::best_suffixes;
use crate::data::Image;
use crate::io::picture::is_result;
use crate::io::{Entry, Seal};
use crate::{Error, Result};

/// This many files of each kind are looked at, where names do not tell.
const SAMPLE: usize = 4;
/// In no mask do so many of the pixels differ from the next.
const PHOTOGRAPH_ROUGHNESS: f64 = 0.3;

/// The values of as much of an image as is needed to tell what kind it is.
fn middle(image: &Image) -> Vec<f32> {
    image.window(image.frame().around([image.width() / 2, image.height() / 2], [1024; 2]))
}

/// The share of pixels that differ from the next.
fn roughness(entries: &[&Entry]) -> Result<f64> {
    let (mut rough, mut all) = (0, 0);
    for entry in entries.iter().take(SAMPLE) {
        let image = entry.open()?;
        let values = middle(&image);
        rough += values.iter().zip(&values[image.channels()..]).filter(|(a, b)| a != b).count();
        all += values.len();
    }
    Ok(rough as f64 / all as f64)
}

/// Whether neighbouring pixels differ more often than in any mask.
pub(crate) fn are_photographs(entries: &[&Entry]) -> bool {
    roughness(entries).is_ok_and(|share| share > PHOTOGRAPH_ROUGHNESS)
}

fn is_earlier_result(entry: &Entry) -> bool {
    (entry.has_extension(&["png"]) && is_result(&entry.path))
        || (entry.has_extension(&["npy"]) && Seal::Npy.is_on(&entry.path))
}

/// Takes the files that `predict` has written out of a folder's, unless it holds nothing else. Returns them.
pub(crate) fn take_results(entries: &mut Vec<Entry>) -> Vec<Entry> {
    let (results, others): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_earlier_result);
    if others.is_empty() {
        return Vec::new();
    }
    *entries = others;
    results
}

/// The masks of a folder that may hold their images too.
pub(crate) fn without_photographs(entries: Vec<Entry>, root: &Path) -> Vec<Entry> {
    let mut originals = entries.clone();
    take_results(&mut originals);
    match split(originals, root) {
        Ok([others, masks]) if are_photographs(&others.iter().collect::<Vec<_>>()) => masks,
        _ => entries,
    }
}

/// Whether a file's middle has no more colours than a mask of classes would.
fn has_few_colours(entry: &Entry) -> bool {
    const MAX_COLOURS: usize = 32;
    let Ok(image) = entry.open() else { return false };
    let values = middle(&image);
    let mut colours = HashSet::new();
    bytemuck::cast_slice::<f32, u32>(&values).chunks(image.channels()).all(|colour| {
        colours.insert(colour);
        colours.len() <= MAX_COLOURS
    })
}

/// Takes the masks out of a folder's files, if it has any. Nobody has said that it does, so beside their names they must
/// look like masks: a dark channel beside a bright one is flatter too.
pub(crate) fn take_masks(entries: &mut Vec<Entry>, root: &Path) -> Vec<Entry> {
    let Ok([images, mut masks]) = split(entries.clone(), root) else { return Vec::new() };
    let names: HashSet<String> = images.iter().map(|image| Name::of(image).bare()).collect();
    let is_mask = |mask: &Entry| {
        let name = Name::of(mask);
        if names.contains(&name.bare()) || name.labelled_folder().is_some() {
            roughness(&[mask]).is_ok_and(|share| share <= PHOTOGRAPH_ROUGHNESS)
        } else {
            has_few_colours(mask)
        }
    };
    masks = masks.into_par_iter().filter(|mask| !images.is_empty() && is_mask(mask)).collect();
    let taken: HashSet<_> = masks.iter().map(|mask| (&mask.path, &mask.name)).collect();
    entries.retain(|entry| !taken.contains(&(&entry.path, &entry.name)));
    masks
}

/// Which of two kinds of file are the masks: flat files beside JPEGs, or else those that are far flatter.
fn mask_side(kinds: [&[&Entry]; 2], root: &Path) -> Result<usize> {
    let are_jpeg = kinds.map(|entries| entries.iter().all(|entry| entry.is_jpeg()));
    if are_jpeg[0] != are_jpeg[1] && !are_photographs(kinds[usize::from(are_jpeg[0])]) {
        return Ok(usize::from(are_jpeg[0]));
    }
    let rough = [roughness(kinds[0])?, roughness(kinds[1])?];
    (0..2).find(|&side| 2.0 * rough[side] < rough[1 - side]).ok_or_else(|| {
        let [a, b] = kinds.map(|entries| entries[0]);
        let advice = "end the masks' names in _mask, or keep them in a folder of their own";
        Error::file(root, format!("it is ambiguous which of {a} and {b} is the mask; {advice}"))
    })
}

/// The images and the masks.
pub(crate) fn split(entries: Vec<Entry>, root: &Path) -> Result<[Vec<Entry>; 2]> {
    let names: Vec<Name> = entries.iter().map(Name::of).collect();
    let marks: Vec<usize> = names.iter().map(|name| label_words(&name.whole())).collect();
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    (0..names.len()).for_each(|index| groups.entry(names[index].bare()).or_default().push(index));

    let mut is_mask = vec![false; entries.len()];
    // Twins that differ only in their extension, by the two extensions.
    let mut twins: BTreeMap<[String; 2], Vec<[usize; 2]>> = BTreeMap::new();
    let extension = |index: usize| entries[index].path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    for group in groups.values() {
        let least = if group.len() > 1 { group.iter().map(|&index| marks[index]).min().unwrap_or(0) } else { 0 };
        group.iter().for_each(|&index| is_mask[index] = marks[index] > least);
        let mut plain: Vec<usize> = group.iter().copied().filter(|&index| marks[index] == least).collect();
        plain.sort_by_key(|&index| names[index].whole());
        let alike = plain.chunk_by(|&a, &b| group.len() == 2 || names[a].whole() == names[b].whole());
        for mut pair in alike.filter_map(|twins| <[usize; 2]>::try_from(twins).ok()) {
            pair.sort_by_key(|&index| (extension(index), names[index].whole().len()));
            twins.entry(pair.map(extension)).or_default().push(pair);
        }
    }
    for pairs in twins.values() {
        let [a, b] = [0, 1].map(|side| pairs.iter().map(|pair| &entries[pair[side]]).collect::<Vec<_>>());
        let side = mask_side([&a, &b], root)?;
        pairs.iter().for_each(|pair| is_mask[pair[side]] = true);
    }

    let has_folder_labels = names.iter().any(|name| name.labelled_folder().is_some());
    if !has_folder_labels && groups.values().all(|group| group.len() == 1) {
        let Some(mut suffixes) = best_suffixes(&names, &names, true).into_iter().next() else {
            let advice = "name each as its image with another extension or a suffix, such as x.jpg and x_mask.png";
            let cause = format!("is given as both the images and the masks, but holds no mask; {advice}");
            return Err(Error::file(root, cause));
        };
        suffixes.sort_by_key(String::len);
        let has_longer: Vec<bool> = names.iter().map(|name| name.without(&suffixes[1]).is_some()).collect();
        let kind = |wanted: bool| -> Vec<&Entry> {
            entries.iter().zip(&has_longer).filter(|(_, has)| **has == wanted).map(|(entry, _)| entry).collect()
        };
        let kinds = [kind(false), kind(true)];
        if kinds.iter().any(Vec::is_empty) {
            return Err(Error::file(root, "it is ambiguous which files are masks; keep them in a folder of their own"));
        }
        let side = mask_side([&kinds[0], &kinds[1]], root)?;
        is_mask = has_longer.iter().map(|&has| usize::from(has) == side).collect();
    }
    let mut sides = [Vec::new(), Vec::new()];
    entries.into_iter().zip(is_mask).for_each(|(entry, is_mask)| sides[usize::from(is_mask)].push(entry));
    Ok(sides)
}
