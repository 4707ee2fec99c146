//! A training set that is read from files as it is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::{Entry, list_boxes, list_images, pair_with, require_paired};
use super::trimap::TrimapCoding;
use super::voc::{self, BoxFile};
use super::{Class, Coding, Example, Examples, Image, Legend};
use crate::error::{At, ensure};
use crate::parallel::try_map;
use crate::{Error, Result};

/// Where the labels of a set are, and how to read them. Each path is a folder, or one file.
#[derive(Clone, Debug, Default)]
pub struct LabelFiles {
    /// Full masks.
    pub masks: Option<PathBuf>,
    /// Trimaps or scribbles.
    pub trimaps: Option<PathBuf>,
    /// Bounding boxes in VOC XML.
    pub boxes: Option<PathBuf>,
    /// The foreground of masks and trimaps, and the void of masks.
    pub coding: Coding,
    /// The foreground of trimaps, if not that of masks.
    pub foreground: Option<u16>,
    /// The background of trimaps, if not 0.
    pub background: Option<u16>,
    /// The unknown value of trimaps, if not all that is neither foreground nor background.
    pub unknown: Option<u16>,
    /// The names of the boxes that are foreground. Needed if there is more than one.
    pub names: Vec<String>,
}

enum Label {
    Mask(PathBuf),
    Trimap(PathBuf),
    Boxes(BoxFile),
    Negative,
    Unlabeled,
}

/// Image files with their label files.
pub struct ExampleFiles {
    files: Vec<(PathBuf, Label)>,
    /// Of the masks, and of the trimaps.
    legends: [Legend; 2],
    /// The folders of the labels, for messages.
    roots: String,
}

/// Each image with its file in `root`. Files without an image are added to `strays`.
fn partners(
    images: &Path,
    root: Option<&Path>,
    list: fn(&Path) -> Result<Vec<Entry>>,
    strays: &mut Vec<Entry>,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let Some(root) = root else { return Ok(Vec::new()) };
    let pairing = pair_with(images, root, list)?;
    if pairing.pairs.iter().any(|(image, label)| same_file(&image.path, &label.path)) {
        return Err(Error::file(root, "is given as both the images and the masks; keep them in two folders"));
    }
    strays.extend(pairing.right_only);
    Ok(pairing.pairs.into_iter().map(|(image, label)| (image.path, label.path)).collect())
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl LabelFiles {
    fn legends(&self, [masks, trimaps]: [Vec<&Path>; 2]) -> Result<[Legend; 2]> {
        let of_masks = |coding: &Coding| if masks.is_empty() { Ok(Legend::default()) } else { coding.legend(&masks) };
        let (background, unknown) = (self.background, self.unknown);
        let Some(root) = &self.trimaps else {
            ensure!(
                self.foreground.or(background).or(unknown).is_none(),
                "--foreground, --background and --unknown apply only to trimaps"
            );
            return Ok([of_masks(&self.coding)?, Legend::default()]);
        };
        // Beside masks, trimaps in the usual coding leave `--class` to them.
        let is_shared = self.foreground.is_none() && (masks.is_empty() || background.or(unknown).is_some());
        let class = if is_shared {
            self.coding.class.clone()
        } else {
            self.foreground.map_or(Class::Auto, |value| Class::Values(vec![value]))
        };
        let mut coding = self.coding.clone();
        if let Class::Values(values) = &class
            && is_shared
            && self.coding.survey(&masks)?.found.iter().all(|value| !values.contains(value))
        {
            coding.class = Class::Auto;
        }
        Ok([of_masks(&coding)?, TrimapCoding { class: &class, background, unknown }.legend(&trimaps, root)?])
    }
}

impl ExampleFiles {
    /// Pairs every image with the mask of the same name. A file without a partner is an error.
    pub fn open(images: &Path, masks: &Path, coding: &Coding) -> Result<Self> {
        Self::with_labels(
            images,
            &LabelFiles { masks: Some(masks.to_owned()), coding: coding.clone(), ..Default::default() },
        )
    }

    /// Pairs every image with the fullest label of its name: a mask, else a trimap, else boxes.
    pub fn with_labels(images: &Path, labels: &LabelFiles) -> Result<Self> {
        let mut strays = Vec::new();
        let masks = partners(images, labels.masks.as_deref(), list_images, &mut strays)?;
        let trimaps = partners(images, labels.trimaps.as_deref(), list_images, &mut strays)?;
        let boxed = partners(images, labels.boxes.as_deref(), list_boxes, &mut strays)?;
        let roots = [&labels.masks, &labels.trimaps, &labels.boxes].into_iter().flatten();
        let roots = roots.map(|root| root.display().to_string()).collect::<Vec<_>>().join(" or ");
        let paired: BTreeSet<_> = masks.iter().chain(&trimaps).chain(&boxed).map(|pair| &pair.0).collect();
        let (mut labelled, lonely): (Vec<_>, _) =
            list_images(images)?.into_iter().partition(|image| paired.contains(&image.path));
        require_paired(
            &lonely,
            if labels.trimaps.is_some() || labels.boxes.is_some() { "label" } else { "mask" },
            &roots,
        )?;
        require_paired(&strays, "image", images.display())?;

        let legends =
            labels.legends([&masks, &trimaps].map(|pairs| pairs.iter().map(|pair| pair.1.as_path()).collect()))?;
        let mut boxes = try_map(&boxed, |(_, path)| BoxFile::open(path))?;
        match &labels.boxes {
            Some(root) => voc::select(&mut boxes, &labels.names, root)?,
            None => {
                ensure!(labels.names.is_empty(), "--class {} is a name, which only boxes have", labels.names.join(","));
            }
        }

        let mut fullest: BTreeMap<_, _> =
            boxed.into_iter().map(|pair| pair.0).zip(boxes.into_iter().map(Label::Boxes)).collect();
        fullest.extend(trimaps.into_iter().map(|(image, path)| (image, Label::Trimap(path))));
        fullest.extend(masks.into_iter().map(|(image, path)| (image, Label::Mask(path))));
        labelled.sort_by_cached_key(Entry::key);
        Ok(Self {
            files: labelled.iter().filter_map(|image| fullest.remove_entry(&image.path)).collect(),
            legends,
            roots,
        })
    }

    /// Adds images that hold no foreground.
    pub fn add_negatives(&mut self, images: &Path) -> Result<()> {
        self.files.extend(list_images(images)?.into_iter().map(|entry| (entry.path, Label::Negative)));
        Ok(())
    }

    /// Adds images without labels. Files that the set has already, as images or as labels, are passed over.
    pub fn add_unlabeled(&mut self, images: &Path) -> Result<()> {
        let known: BTreeSet<PathBuf> = self.paths().filter_map(|path| path.canonicalize().ok()).collect();
        let is_new = |entry: &Entry| !entry.path.canonicalize().is_ok_and(|path| known.contains(&path));
        self.files.extend(list_images(images)?.into_iter().filter(is_new).map(|entry| (entry.path, Label::Unlabeled)));
        Ok(())
    }

    /// Refuses labels that hold no foreground, before any image is read.
    pub fn require_foreground(&self) -> Result<()> {
        let has_box = self.files.iter().any(|file| matches!(&file.1, Label::Boxes(boxes) if !boxes.is_empty()));
        let has_any = has_box || self.legends.iter().any(Legend::has_foreground);
        ensure!(has_any, "no label in {} holds any foreground, so there is nothing to learn", self.roots);
        Ok(())
    }

    /// Every file of the set.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flat_map(|(image, label)| {
            let label = match label {
                Label::Mask(path) | Label::Trimap(path) | Label::Boxes(BoxFile { path, .. }) => Some(path),
                Label::Negative | Label::Unlabeled => None,
            };
            [image].into_iter().chain(label).map(PathBuf::as_path)
        })
    }

    /// Reads the whole set into memory.
    pub fn load_all(&self) -> Result<Vec<Example>> {
        try_map(0..self.count(), |index| self.load(index))
    }
}

impl Examples for ExampleFiles {
    fn count(&self) -> usize {
        self.files.len()
    }

    fn load(&self, index: usize) -> Result<Example> {
        let (path, label) = &self.files[index];
        let (name, image) = (path.display().to_string(), Image::open(path)?);
        match label {
            Label::Mask(mask) => Example::new(name, image, self.legends[0].read(mask)?),
            Label::Trimap(trimap) => Example::with_trimap(name, image, self.legends[1].read(trimap)?).at(trimap),
            Label::Boxes(file) => file.boxes(image.frame()).and_then(|boxes| Example::with_boxes(name, image, boxes)),
            Label::Unlabeled => Ok(Example::unlabeled(name, image)),
            Label::Negative => Ok(Example::negative(name, image)),
        }
    }
}
