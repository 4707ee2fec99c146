//! Benchmark sets, laid out as `SET/{train,test}/{images,masks}`, perhaps with `SET/boxed/{images,boxes}` and
//! `SET/unlabeled`.

use std::path::{Path, PathBuf};

use crate::data::Example;
use crate::io::{Class, Coding, Entry, ExampleFiles, LabelFiles, list_images};
use crate::parallel::try_map;
use crate::{At, Error, Result};

/// The classes of PASCAL VOC, from index 1.
const VOC: &str = "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person \
    pottedplant sheep sofa train tvmonitor";

#[derive(Clone, Debug)]
pub struct Set {
    pub name: String,
    pub folder: PathBuf,
    class: Class,
    names: Vec<String>,
}

impl Set {
    /// The set in a folder, or else those in its subfolders. One named as a VOC class needs no `class` or `names`.
    pub fn find(folder: &Path, class: &Class, names: &[String]) -> Result<Vec<Self>> {
        let is_set = |folder: &PathBuf| folder.join("train").join("images").is_dir();
        let mut folders = vec![folder.to_owned()];
        if !is_set(&folders[0]) {
            folders = folder.read_dir().at(folder)?.flatten().map(|entry| entry.path()).filter(is_set).collect();
            folders.sort();
        }
        if folders.is_empty() {
            let cause = "holds no set; expected train/images, train/masks, test/images and test/masks";
            return Err(Error::file(folder, cause));
        }
        let set = |folder: PathBuf| {
            let name =
                folder.canonicalize().at(&folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Self { name, folder, class: class.clone(), names: names.to_vec() })
        };
        folders.into_iter().map(set).collect()
    }

    /// Opens labels as they were named, and failing that as the VOC class of the set's name.
    fn load(&self, part: &str, labels: LabelFiles) -> Result<Vec<Example>> {
        let open = |class: Class, names: Vec<String>| {
            let (class, names) = match labels.boxes {
                Some(_) => (if class == Class::Nonzero { class } else { Class::Auto }, names),
                None => (class, Vec::new()),
            };
            let labels = LabelFiles { coding: Coding { class, ..Coding::default() }, names, ..labels.clone() };
            ExampleFiles::with_labels(&self.folder.join(part).join("images"), &labels)
        };
        let is_unnamed = self.class == Class::Auto && self.names.is_empty();
        let index = VOC.split_whitespace().position(|name| name == self.name && is_unnamed);
        let files = match (open(self.class.clone(), self.names.clone()), index) {
            (Err(_), Some(index)) => open(Class::Values(vec![index as u16 + 1]), vec![self.name.clone()]),
            (files, _) => files,
        }?;
        if part != "test" {
            files.require_foreground()?;
        }
        files.load_all()
    }

    /// The images in a subfolder, if it exists.
    pub fn unlabelled(&self, path: &[&str]) -> Result<Option<Vec<Example>>> {
        let folder = path.iter().fold(self.folder.clone(), |folder, part| folder.join(part));
        let open = |entry: Entry| Ok(Example::unlabeled(entry.to_string(), entry.open()?));
        folder.is_dir().then(|| try_map(list_images(&folder)?, open)).transpose()
    }

    /// The examples of `train` or `test`.
    pub fn masked(&self, part: &str) -> Result<Vec<Example>> {
        self.load(part, LabelFiles { masks: Some(self.folder.join(part).join("masks")), ..LabelFiles::default() })
    }

    /// The examples that have only boxes, if there are any.
    pub fn boxed(&self) -> Result<Option<Vec<Example>>> {
        let boxes = Some(self.folder.join("boxed").join("boxes")).filter(|boxes| boxes.is_dir());
        boxes.map(|boxes| self.load("boxed", LabelFiles { boxes: Some(boxes), ..LabelFiles::default() })).transpose()
    }
}
