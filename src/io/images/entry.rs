//! An image on disk: a file, a page of one, or a file for each channel.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::tiff;
use crate::Error;
use crate::data::MAX_VALUES;
use crate::io::paths::{comparable, has_extension};

/// One image of a TIFF stack, with all its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// Its number, from 1.
    pub number: usize,
}

/// How large an image is, as its file's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Its width times its height.
    pub pixels: usize,
    /// Its channels, or 3 in the formats that have at most four.
    pub channels: usize,
}

impl Size {
    /// The number of its values. Grey counts as colour, since labels and scores come with each pixel.
    pub fn values(self) -> usize {
        self.pixels.saturating_mul(self.channels.max(3)).min(MAX_VALUES)
    }
}

/// An image, and the name by which it is paired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Where the file is.
    pub path: PathBuf,
    /// Its path below the listed folder, without the extension. Page N of a stack has `_pN` added.
    pub name: PathBuf,
    /// The page, if the file holds several.
    pub page: Option<Page>,
    pub(crate) parts: Parts,
}

/// Where the channels of an image are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Parts {
    /// In its file, which holds nothing else.
    Whole,
    /// In some pages of its TIFF file.
    Pages(tiff::Plane),
    /// In a file each, of which the first is its own.
    Files(Vec<PathBuf>),
}

impl Entry {
    pub(crate) fn of_file(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            name: path.file_stem().unwrap_or_default().into(),
            page: None,
            parts: Parts::Whole,
        }
    }

    /// The name as it is compared: without regard to case, as on Windows and macOS.
    pub fn key(&self) -> String {
        comparable(&self.name)
    }

    /// Sorts by name, and the pages of a stack by number.
    pub(crate) fn order(&self) -> (String, usize) {
        let (key, number) = (self.key(), self.page.map_or(0, |page| page.number));
        (self.page.and(key.rsplit_once("_p")).map_or(&*key, |(stem, _)| stem).to_owned(), number)
    }

    /// The path of this entry's counterpart in `folder`.
    pub fn output(&self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(&self.name).with_added_extension(extension)
    }

    /// Its file, or that of each channel.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let paths = if let Parts::Files(paths) = &self.parts { paths } else { std::slice::from_ref(&self.path) };
        paths.iter().map(PathBuf::as_path)
    }

    /// An error about this image.
    pub fn error(&self, cause: impl Display) -> Error {
        let page = self.page.map_or(String::new(), |page| format!("page {} ", page.number));
        Error::file(&self.path, format!("{page}{cause}"))
    }

    pub(crate) fn has_extension(&self, extensions: &[&str]) -> bool {
        has_extension(&self.path, extensions)
    }

    pub(crate) fn is_jpeg(&self) -> bool {
        self.has_extension(&["jpg", "jpeg", "jpe", "jfif"])
    }
}

impl Display for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        self.page.map_or(Ok(()), |page| write!(formatter, ", page {}", page.number))
    }
}
