//! Finding the files in a folder.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use image::ImageFormat;
use walkdir::WalkDir;

use super::decode::is_tiff_file;
use super::entry::Parts;
use super::{Entry, Page, tiff};
use crate::data::Image;
use crate::io::paths::has_extension;
use crate::{At, Error, Result};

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

impl Entry {
    /// Itself, or each image of its stack.
    fn pages(self) -> Vec<Self> {
        if !self.has_extension(&TIFF_EXTENSIONS) || !is_tiff_file(&self.path) {
            return vec![self];
        }
        let planes = tiff::list_planes(&self.path);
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
pub(crate) fn list_reachable(root: &Path) -> Result<(Vec<Entry>, Vec<Error>)> {
    match pictures(root)? {
        (entries, failures) if entries.is_empty() => {
            Err(failures.into_iter().next().unwrap_or_else(|| Error::file(root, "the folder holds no image files")))
        }
        found => Ok(found),
    }
}

/// The same, where a folder may hold none.
pub(crate) fn pictures(root: &Path) -> Result<(Vec<Entry>, Vec<Error>)> {
    let (entries, failures) = walk(root, &is_image)?;
    Ok((entries.into_iter().flat_map(Entry::pages).collect(), failures))
}

/// One file whatever it is, or the wanted files in and below a folder, and what cannot be followed there.
pub(crate) fn walk(root: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Result<(Vec<Entry>, Vec<Error>)> {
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

impl Image {
    /// Reads a file as viewers show it. Unsigned samples of up to 16 bits are scaled to 0–1.
    ///
    /// A stack is refused: [`list_images`] gives its pages, and [`Entry::open`] reads one.
    pub fn open(path: &Path) -> Result<Self> {
        Entry::of_file(path).open()
    }
}
