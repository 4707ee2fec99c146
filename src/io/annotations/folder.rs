//! Finding out which annotation format a folder holds, and reading its files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::object::{Format, read_text};
use super::{AnnotationFile, coco, cvat, labelme, voc, yolo};
use crate::io::images::walk;
use crate::io::paths::has_extension;
use crate::io::sets::are_photographs;
use crate::io::{Entry, xml};
use crate::{At, Error, Result};

/// The largest files. JSON may describe a whole set or embed its image, and XML may describe a whole set.
const MAX_JSON_BYTES: u64 = 1 << 30;
const MAX_XML_BYTES: u64 = 256 << 20;
pub(crate) const MAX_TEXT_BYTES: u64 = 16 << 20;

/// The annotation files of one format at a path.
#[derive(Default)]
pub(crate) struct AnnotationFiles {
    pub read: Vec<AnnotationFile>,
    /// The files with the same extension that cannot be read. They matter only if an image needs one.
    pub failures: Vec<(Entry, Error)>,
}

fn json(entry: &Entry) -> Result<Vec<AnnotationFile>> {
    #[derive(Deserialize)]
    struct Keys {
        shapes: Option<IgnoredAny>,
        annotations: Option<IgnoredAny>,
    }
    let text = read_text(&entry.path, MAX_JSON_BYTES)?;
    let drawings = match serde_json::from_str(&text) {
        Ok(Keys { shapes: Some(_), .. }) => labelme::parse(entry, &text).map(|drawing| vec![drawing]),
        Ok(Keys { annotations: Some(_), .. }) => coco::parse(entry, &text),
        Err(cause) if !cause.is_data() => Err(format!("is not well-formed JSON: {cause}")),
        _ => Err("is neither LabelMe nor COCO JSON: it has no `shapes` and no `annotations`".into()),
    };
    drawings.at(&entry.path)
}

fn from_xml(entry: &Entry) -> Result<Vec<AnnotationFile>> {
    let text = read_text(&entry.path, MAX_XML_BYTES)?;
    let document = xml::parse(&text).at(&entry.path)?;
    let root = document.root_element();
    let drawings = match root.tag_name().name() {
        "annotation" => voc::parse(entry, &text, root).map(|drawing| vec![drawing]),
        "annotations" => cvat::parse(entry, root),
        other => Err(format!("is not VOC XML or CVAT XML: its root is <{other}>, not <annotation> or <annotations>")),
    };
    drawings.at(&entry.path)
}

impl AnnotationFiles {
    /// Reads the files of the first of these extensions that has any readable one.
    pub fn find(root: &Path, extensions: [&str; 3]) -> Result<Self> {
        let mut failures = Vec::new();
        for extension in extensions {
            let is_wanted =
                |path: &Path| has_extension(path, &[extension]) && !(root.is_dir() && yolo::lists_names(path));
            let entries: Vec<Entry> =
                walk(root, &is_wanted)?.0.into_iter().filter(|entry| is_wanted(&entry.path)).collect();
            let mut names = BTreeMap::new();
            for entry in entries.iter().filter(|_| extension == "txt") {
                names.entry(entry.path.parent()).or_insert_with(|| yolo::classes(entry.path.parent().unwrap_or(root)));
            }
            let read = |entry: &Entry| match extension {
                "json" => json(entry),
                "xml" => from_xml(entry),
                _ => {
                    let names = &names[&entry.path.parent()];
                    Ok(vec![yolo::parse(entry, &read_text(&entry.path, MAX_TEXT_BYTES)?, names).at(&entry.path)?])
                }
            };
            let mut found = Self::default();
            for (entry, read) in entries.iter().zip(entries.par_iter().map(read).collect::<Vec<_>>()) {
                read.map(|read| found.read.extend(read))
                    .unwrap_or_else(|error| found.failures.push((entry.clone(), error)));
            }
            if let Some(first) = yolo::first_pose(&found.read) {
                return Err(first.entry.error(
                    "looks like poses, each a box and its key points, which would be filled as polygons; put the set's \
                     data.yaml beside it, with `names` and, for poses, `kpt_shape`",
                ));
            }
            // A COCO file among LabelMe's is an export of them.
            if found.read.iter().any(|drawing| drawing.format == Format::LabelMe) {
                found.read.retain(|drawing| drawing.format == Format::LabelMe);
            }
            if !found.read.is_empty() {
                return Ok(found);
            }
            failures.extend(found.failures);
        }
        Ok(Self { read: Vec::new(), failures })
    }

    /// Whether one file speaks of many images, some of which may be elsewhere.
    pub fn is_catalogue(&self) -> bool {
        self.read
            .first()
            .is_some_and(|drawing| [Format::Coco, Format::CocoFromLabelMe, Format::Cvat].contains(&drawing.format))
    }

    /// Whether a file that cannot be read was meant for these images: it has the name of one, or is JSON.
    pub fn concern(&self, images: &[Entry]) -> bool {
        let keys: HashSet<String> = images.iter().map(Entry::key).collect();
        self.failures.iter().any(|(entry, _)| keys.contains(&entry.key()) || entry.has_extension(&["json"]))
    }

    /// Whether these pictures, which lie among the files, are what was drawn on rather than masks.
    pub fn are_drawn_on(&self, pictures: &[Entry]) -> bool {
        let file_name = |path: &Path| path.file_name().map(|name| name.to_ascii_lowercase());
        // A path through other folders leads away from the picture of the same name that lies here.
        let is_here = |drawing: &&AnnotationFile| drawing.picture.as_ref().is_some_and(|path| !path.starts_with(".."));
        let named: HashSet<_> =
            self.read.iter().filter(is_here).filter_map(|drawing| file_name(drawing.picture.as_ref()?)).collect();
        let stems: HashSet<String> = self.read.iter().map(|drawing| drawing.entry.key()).collect();
        pictures.iter().any(|picture| {
            let is_named = file_name(&picture.path).is_some_and(|name| named.contains(&name));
            let is_photograph = || picture.is_jpeg() || are_photographs(&[picture]);
            (is_named || stems.contains(&picture.key())) && is_photograph()
        })
    }
}
