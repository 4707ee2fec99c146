//! Finding the files in a folder.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use image::ImageFormat;
use walkdir::WalkDir;

use super::image_file::{self, Purpose};
use super::{Image, tiff};
use crate::error::At;
use crate::{Error, Result};

/// The usual name of a contact sheet. Listings pass over it, so that it never becomes part of the set that it shows.
pub const CONTACT_SHEET: &str = "holseg-inspect.png";

/// The names under which microscopes, slide scanners and GIS programs save TIFF.
const TIFF_EXTENSIONS: [&str; 13] =
    ["tif", "tiff", "btf", "tf2", "tf8", "lsm", "qptiff", "svs", "scn", "ndpi", "stk", "gtiff", "geotiff"];
/// Formats of images that are not read.
const UNREAD_EXTENSIONS: [&str; 44] = [
    "jp2", "j2k", "jxl", "jxr", "heic", "heif", "psd", "xcf", "dng", "cr2", "cr3", "nef", "arw", "orf", "raf", "rw2",
    "dcm", "dicom", "nii", "nrrd", "mha", "mhd", "mgz", "czi", "nd2", "lif", "ims", "oib", "oif", "oir", "vsi", "zvi",
    "mrxs", "dv", "dm3", "dm4", "mrc", "fits", "fit", "img", "ecw", "sid", "ntf", "zarr",
];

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
        self.pixels.saturating_mul(self.channels.max(3)).min(super::MAX_VALUES)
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
    pub(super) parts: Parts,
}

/// Where the channels of an image are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Parts {
    /// In its file, which holds nothing else.
    Whole,
    /// In some pages of its TIFF file.
    Pages(tiff::Plane),
    /// In a file each, of which the first is its own.
    Files(Vec<PathBuf>),
}

impl Entry {
    pub(super) fn of_file(path: &Path) -> Self {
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
    pub(super) fn order(&self) -> (String, usize) {
        let (key, number) = (self.key(), self.page.map_or(0, |page| page.number));
        (self.page.and(key.rsplit_once("_p")).map_or(&*key, |(stem, _)| stem).to_owned(), number)
    }

    /// The path of this entry's counterpart in `folder`.
    pub fn output(&self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(&self.name).with_added_extension(extension)
    }

    /// Reads the image.
    pub fn open(&self) -> Result<Image> {
        let _stage = crate::profile::stage("decoding");
        Ok(image_file::decode(self, Purpose::Picture)?.into_image())
    }

    /// Its file, or that of each channel.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let paths = if let Parts::Files(paths) = &self.parts { paths } else { std::slice::from_ref(&self.path) };
        paths.iter().map(PathBuf::as_path)
    }

    /// Its size, without decoding it. None if the file cannot be read that far.
    pub fn size(&self) -> Option<Size> {
        image_file::size(self).ok()
    }

    /// An error about this image.
    pub fn fault(&self, cause: impl Display) -> Error {
        let page = self.page.map_or(String::new(), |page| format!("page {} ", page.number));
        Error::file(&self.path, format!("{page}{cause}"))
    }

    pub(super) fn has_extension(&self, extensions: &[&str]) -> bool {
        has_extension(&self.path, extensions)
    }

    pub(super) fn is_jpeg(&self) -> bool {
        self.has_extension(&["jpg", "jpeg", "jpe", "jfif"])
    }

    /// Itself, or each image of its stack.
    fn pages(self) -> Vec<Self> {
        if !self.has_extension(&TIFF_EXTENSIONS) || !image_file::is_tiff_file(&self.path) {
            return vec![self];
        }
        let planes = tiff::planes(&self.path);
        let is_stack = planes.len() > 1;
        let of_plane = |(number, plane): (usize, tiff::Plane)| {
            let mut name = self.name.clone().into_os_string();
            name.extend(is_stack.then(|| OsString::from(format!("_p{number}"))));
            let page = is_stack.then_some(Page { number });
            Self { path: self.path.clone(), name: name.into(), page, parts: Parts::Pages(plane) }
        };
        (1..).zip(planes).map(of_plane).collect()
    }
}

impl Display for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        self.page.map_or(Ok(()), |page| write!(formatter, ", page {}", page.number))
    }
}

/// A path in lower case. Each byte that is not UTF-8 becomes a private character of its own, so that names in an older
/// encoding stay apart.
pub(super) fn comparable(path: &Path) -> String {
    const PRIVATE: u32 = 0x10_fe00;
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += &chunk.valid().to_lowercase();
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(PRIVATE + u32::from(byte))));
    }
    text
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|other| found.eq_ignore_ascii_case(other)))
}

/// Images that cannot be decoded count too, so that they are reported rather than passed over.
fn is_image(path: &Path) -> bool {
    let is_packed = has_extension(path, &["gz"]) && has_extension(&path.with_extension(""), &["nii", "mrc", "fits"]);
    let is_known =
        [&TIFF_EXTENSIONS[..], &["npy", "jpe"], &UNREAD_EXTENSIONS].iter().any(|all| has_extension(path, all));
    (ImageFormat::from_path(path).is_ok() || is_known || is_packed) && !path.ends_with(CONTACT_SHEET)
}

/// Lists one file, or the images in and below a folder in order of name. Each page of a stack is an image, and hidden
/// files are passed over.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// # holseg::experiment::scenes::scene(16, 0).mask().save(&folder.join("day 1/a.png"))?;
/// for entry in holseg::data::list_images(folder)? {
///     assert_eq!(entry.name, std::path::Path::new("day 1/a"));
///     assert_eq!(entry.open()?.width(), 16);
/// }
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn list_images(root: &Path) -> Result<Vec<Entry>> {
    let (entries, failures) = list_reachable(root)?;
    failures.into_iter().next().map_or(Ok(entries), Err)
}

/// The same, with an error for each link or folder below it that cannot be followed.
pub(super) fn list_reachable(root: &Path) -> Result<(Vec<Entry>, Vec<Error>)> {
    match pictures(root)? {
        (entries, failures) if entries.is_empty() => {
            Err(failures.into_iter().next().unwrap_or_else(|| Error::file(root, "the folder holds no image files")))
        }
        found => Ok(found),
    }
}

/// The same, where a folder may hold none.
pub(super) fn pictures(root: &Path) -> Result<(Vec<Entry>, Vec<Error>)> {
    let (entries, failures) = walk(root, &is_image)?;
    Ok((entries.into_iter().flat_map(Entry::pages).collect(), failures))
}

/// One file whatever it is, or the wanted files in and below a folder, and what cannot be followed there.
pub(super) fn walk(root: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Result<(Vec<Entry>, Vec<Error>)> {
    if !root.try_exists().at(root)? {
        return Err(Error::file(root, "no such file or folder"));
    }
    if !root.is_dir() {
        return Ok((vec![Entry::of_file(root)], Vec::new()));
    }
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX" || name == "@eaDir";
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let (mut entries, mut failures) = (Vec::new(), Vec::new());
    for found in walk.filter_entry(|found| found.depth() == 0 || !is_hidden(found.file_name())) {
        let found = match found {
            Ok(found) => found,
            Err(error) => {
                // A link back to a folder above it has no `io_error`, and leads to nothing new.
                let (path, Some(cause)) = (error.path().unwrap_or(root), error.io_error()) else { continue };
                let may_be_wanted = path.is_dir() || path.extension().is_none() || is_wanted(path);
                if may_be_wanted && (path == root || !path.file_name().is_some_and(is_hidden)) {
                    failures.push(Error::file(path, format!("cannot be read: {cause}")));
                }
                continue;
            }
        };
        let path = found.path();
        // A Zarr array is a folder, and an image that is not read.
        if (found.file_type().is_file() || has_extension(path, &["zarr"])) && is_wanted(path) {
            let name = path.strip_prefix(root).at(path)?.with_extension("");
            entries.push(Entry { path: path.to_owned(), name, page: None, parts: Parts::Whole });
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((entries, failures))
}

/// A path by which the same file is known, however it was reached.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
