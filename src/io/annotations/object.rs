//! What the parsers of all formats share.

use std::path::{Path, PathBuf};

use super::geometry::Geometry;
use crate::io::Entry;
use crate::{At, Error, Result};

/// LabelMe's names for what is left out, and for a hole in earlier shapes.
pub const IGNORED: &str = "__ignore__";
pub const HOLE: &str = "_background_";

/// The objects that are drawn on one image.
pub(crate) struct AnnotationFile {
    /// The file, under the name of its image.
    pub entry: Entry,
    pub format: Format,
    /// The image's file, if the drawing states it.
    pub picture: Option<PathBuf>,
    /// The size of the image that it was drawn on, if it states it.
    pub size: Option<[f64; 2]>,
    pub objects: Vec<Object>,
}

#[derive(Default)]
pub struct Object {
    pub name: String,
    /// The number of its class, where the format has both.
    pub number: Option<String>,
    /// What a message calls it.
    pub place: String,
    /// Objects of one name and group are parts of one.
    pub group: Option<String>,
    pub figures: Vec<Geometry>,
    /// Its box, if that is stated beside its figures.
    pub bounds: Option<Geometry>,
    /// For a YOLO polygon that could be a pose: whether it makes a poor polygon.
    pub pose: Option<bool>,
    pub label: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    LabelMe,
    Coco,
    /// LabelMe's export, which is known by its class `_background_`.
    CocoFromLabelMe,
    Cvat,
    Voc,
    Yolo,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::LabelMe => "LabelMe JSON",
            Self::Coco | Self::CocoFromLabelMe => "COCO JSON",
            Self::Cvat => "CVAT XML",
            Self::Voc => "VOC XML",
            Self::Yolo => "YOLO text",
        }
    }
}

pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    if path.metadata().at(path)?.len() > most_bytes {
        return Err(Error::file(path, format!("is too large; such a file may have {} MiB", most_bytes >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path).at(path)?).0.into_owned())
}

/// The size that a file states. Tools that do not know it write 0.
pub fn stated(width: Option<f64>, height: Option<f64>) -> Option<[f64; 2]> {
    Some([width?, height?]).filter(|size| !size.contains(&0.0))
}

/// A path as another system wrote it.
pub fn foreign_path(text: &str) -> PathBuf {
    text.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect()
}

/// Refuses coordinates that no image has, so that all arithmetic on the rest is finite.
pub fn check_coordinates<'a>(mut numbers: impl Iterator<Item = &'a f64>) -> std::result::Result<(), String> {
    numbers
        .find(|number| !(-1e9..=1e9).contains(*number))
        .map_or(Ok(()), |far| Err(format!("has the coordinate {far:e}")))
}
