//! Finding image files and pairing them by name.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use image::ImageFormat;
use walkdir::WalkDir;

use crate::error::At;
use crate::{Error, Result};

/// An image file and the name by which it is paired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Where the file is.
    pub path: PathBuf,
    /// Its path below the listed folder, without the extension.
    pub name: PathBuf,
}

impl Entry {
    /// The name as it is compared: without regard to case, as on Windows and macOS.
    pub fn key(&self) -> String {
        self.name.to_string_lossy().to_lowercase()
    }

    /// The path of this entry's counterpart in `folder`.
    pub fn output(&self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(&self.name).with_added_extension(extension)
    }
}

/// Images that cannot be decoded count too, so that they are reported rather than passed over.
fn is_image(path: &Path) -> bool {
    const OTHERS: [&str; 12] = ["jpe", "jp2", "j2k", "jxl", "heic", "heif", "dcm", "dng", "cr2", "nef", "svs", "czi"];
    ImageFormat::from_path(path).is_ok()
        || path.extension().is_some_and(|found| OTHERS.iter().any(|other| found.eq_ignore_ascii_case(other)))
}

/// Lists one file, or the images in and below a folder in order of name. Hidden files are passed over.
pub fn list_images(root: &Path) -> Result<Vec<Entry>> {
    list(root, is_image, "image")
}

/// The same for VOC XML files.
pub(super) fn list_boxes(root: &Path) -> Result<Vec<Entry>> {
    list(root, |path| path.extension().is_some_and(|found| found.eq_ignore_ascii_case("xml")), "VOC XML")
}

fn list(root: &Path, is_wanted: fn(&Path) -> bool, kind: &str) -> Result<Vec<Entry>> {
    if !root.try_exists().at(root)? {
        return Err(Error::file(root, "no such file or folder"));
    }
    if !root.is_dir() {
        return Ok(vec![Entry { path: root.to_owned(), name: root.file_stem().unwrap_or_default().into() }]);
    }
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(root).follow_links(true).into_iter();
    let mut entries = Vec::new();
    for found in walk.filter_entry(|found| found.depth() == 0 || !is_hidden(found.file_name())) {
        let found = found.at(root)?;
        let path = found.path();
        if found.file_type().is_file() && is_wanted(path) {
            entries.push(Entry { path: path.to_owned(), name: path.strip_prefix(root).at(path)?.with_extension("") });
        }
    }
    if entries.is_empty() {
        return Err(Error::file(root, format!("the folder holds no {kind} files")));
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// The files of two folders, matched by name.
pub(super) struct Pairing {
    pub pairs: Vec<(Entry, Entry)>,
    pub right_only: Vec<Entry>,
}

impl Pairing {
    /// The second file of each pair.
    pub fn right_paths(&self) -> Vec<&Path> {
        self.pairs.iter().map(|(_, right)| right.path.as_path()).collect()
    }
}

/// Pairs two folders by name, or two single files whatever their names.
pub(super) fn pair(left: &Path, right: &Path) -> Result<Pairing> {
    pair_with(left, right, list_images)
}

/// The same with another kind of file on the right.
pub(super) fn pair_with(left: &Path, right: &Path, list: fn(&Path) -> Result<Vec<Entry>>) -> Result<Pairing> {
    let (lefts, mut rights) = (by_key(list_images(left)?)?, by_key(list(right)?)?);
    let are_files = left.is_file() && right.is_file();
    let mut pairs = Vec::new();
    for (key, entry) in lefts {
        let partner = if are_files { rights.pop_first().map(|(_, only)| only) } else { rights.remove(&key) };
        pairs.extend(partner.map(|partner| (entry, partner)));
    }
    Ok(Pairing { pairs, right_only: rights.into_values().collect() })
}

fn by_key(listed: Vec<Entry>) -> Result<BTreeMap<String, Entry>> {
    let mut entries = BTreeMap::new();
    for entry in listed {
        let path = entry.path.clone();
        if let Some(earlier) = entries.insert(entry.key(), entry) {
            let cause = format!("has the same name as {}, so its partner is ambiguous", earlier.path.display());
            return Err(Error::file(&path, cause));
        }
    }
    Ok(entries)
}

/// Fails, naming the first of `lonely`, unless there is none.
pub(super) fn require_paired(lonely: &[Entry], partner: &str, folder: impl Display) -> Result<()> {
    let Some(first) = lonely.first() else { return Ok(()) };
    let rest = if lonely.len() > 1 { format!(" ({} files have none)", lonely.len()) } else { String::new() };
    Err(Error::file(&first.path, format!("has no {partner} of the same name in {folder}{rest}")))
}
