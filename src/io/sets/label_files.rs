//! Where labels are, what each path holds, and which image each belongs to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::one_folder;
use super::pairing::Pairing;
use crate::io::annotations::{AnnotationFile, AnnotationFiles};
use crate::io::images::pictures;
use crate::io::paths::{comparable, identity};
use crate::io::{ClassChoice, Coding, Entry};
use crate::{Error, Result};

/// Where the labels of a set are, and how to read them. Each path is a folder, or one file.
#[derive(Clone, Debug, Default)]
pub struct LabelFiles {
    /// Full masks: images, or annotation files whose shapes are filled in.
    pub masks: Option<PathBuf>,
    /// Trimaps or scribbles.
    pub trimaps: Option<PathBuf>,
    /// Annotation files, of whose objects only the bounding boxes count.
    pub boxes: Option<PathBuf>,
    /// The foreground of masks and trimaps, and the void of masks. Without such images, its values are the numbers of
    /// classes in annotation files.
    pub coding: Coding,
    /// Several classes, in place of one foreground.
    pub classes: Option<ClassChoice>,
    /// The foreground of trimaps, if not that of masks.
    pub foreground: Option<u16>,
    /// The background of trimaps, if not 0.
    pub background: Option<u16>,
    /// The unknown value of trimaps, if not all that is neither foreground nor background.
    pub unknown: Option<u16>,
    /// The names of the objects in annotation files that are foreground. Needed if there is more than one.
    pub names: Vec<String>,
    /// Images that hold no foreground. They may lie among the others, where those that have a label keep it.
    pub negatives: Option<PathBuf>,
    /// Where each image has several label files: how the names of those to read end, before the extension.
    pub suffix: Option<String>,
    /// The number that stands for white in the images, as for [`Image::with_white`](crate::data::Image::with_white).
    pub white: Option<f32>,
}

/// What the labels at a path may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Masks,
    Trimaps,
    Boxes,
}

/// The labels at one path: pictures, or drawings.
#[derive(Default)]
pub(crate) struct LabelSource {
    pub root: PathBuf,
    pictures: Vec<Entry>,
    drawings: AnnotationFiles,
    /// The links and subfolders that cannot be followed.
    pub unreachable: Vec<Error>,
}

/// The labels of one path, each with the index of its image.
#[derive(Default)]
pub(crate) struct MatchedLabels {
    pub root: PathBuf,
    pub pictures: Vec<(usize, Entry)>,
    pub drawn_on: Vec<usize>,
    pub drawings: Vec<AnnotationFile>,
    /// For each image, whether it has a label here, or a problem that says why not.
    pub is_settled: Vec<bool>,
    pub problems: Vec<Error>,
    /// The labels that have no image.
    pub strays: Vec<Entry>,
    /// Whether those are the entries of one file that lists many images.
    pub is_catalogue: bool,
    suffixes: Option<[String; 2]>,
}

impl LabelSource {
    /// Lists the labels at `root`, and takes those that lie among the images out of them. Without images, as for
    /// predictions, photographs that lie among the labels are passed over.
    pub fn open(root: &Path, role: Role, images: Option<(&Path, &mut Vec<Entry>)>) -> Result<Self> {
        let drawings = match role {
            Role::Masks => AnnotationFiles::find(root, ["json", "txt", "xml"])?,
            Role::Trimaps => AnnotationFiles::default(),
            Role::Boxes => AnnotationFiles::find(root, ["xml", "json", "txt"])?,
        };
        let is_text = root.is_file() && !(drawings.read.is_empty() && drawings.failures.is_empty());
        let (mut pictures, mut unreachable) = pictures(root)?;
        pictures.retain(|_| role != Role::Boxes && !is_text);
        let has_drawings = !drawings.read.is_empty();
        match images.map(|(folder, images)| (identity(folder), identity(root), images)) {
            _ if pictures.is_empty() => {}
            Some((folder, own, images)) if folder == own => {
                // These have been listed already, as the images.
                unreachable.clear();
                match one_folder::split(images.clone(), root) {
                    Ok([photographs, masks]) => (*images, pictures) = (photographs, masks),
                    Err(_) if has_drawings || drawings.concern(images) => pictures.clear(),
                    Err(error) => return Err(error),
                }
            }
            _ if has_drawings && drawings.are_drawn_on(&pictures) => pictures.clear(),
            Some((folder, own, images)) => {
                let (inner, outer) =
                    if own.starts_with(folder) { (&pictures, &mut *images) } else { (&*images, &mut pictures) };
                let taken: HashSet<PathBuf> = inner.iter().map(|entry| identity(&entry.path)).collect();
                outer.retain(|entry| !taken.contains(&identity(&entry.path)));
            }
            None => pictures = one_folder::without_photographs(pictures, root),
        }
        if !pictures.is_empty() {
            return Ok(Self { root: root.to_owned(), pictures, drawings: AnnotationFiles::default(), unreachable });
        }
        if has_drawings {
            return Ok(Self { root: root.to_owned(), pictures, drawings, unreachable });
        }
        let lack = match role {
            Role::Masks => "the folder holds no image files or annotation files",
            Role::Trimaps => "the folder holds no image files",
            Role::Boxes => "holds no VOC XML, CVAT XML, YOLO text, LabelMe JSON or COCO JSON files",
        };
        let mut failures = drawings.failures.into_iter().map(|(_, error)| error).chain(unreachable);
        Err(failures.next().unwrap_or_else(|| Error::file(root, lack)))
    }

    /// Keeps only the labels whose names end in a suffix, with or without their extension.
    pub fn keep_suffix(&mut self, suffix: &str) -> Result<()> {
        let suffix = suffix.to_lowercase();
        let has_suffix = |entry: &Entry| {
            [entry.path.with_extension(""), entry.path.clone()].iter().any(|path| comparable(path).ends_with(&suffix))
        };
        self.pictures.retain(has_suffix);
        self.drawings.read.retain(|drawing| has_suffix(&drawing.entry));
        if self.entries().next().is_none() {
            return Err(Error::file(&self.root, format!("holds no label whose name ends in {suffix}")));
        }
        Ok(())
    }

    /// Each label, under the name of its image.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.pictures.iter().chain(self.drawings.read.iter().map(|drawing| &drawing.entry))
    }

    /// Finds the image of each label. `folder` is where the images were listed.
    pub fn match_with(self, folder: &Path, images: &[Entry]) -> MatchedLabels {
        let is_catalogue = self.drawings.is_catalogue();
        let Self { root, pictures, drawings: AnnotationFiles { read, failures }, .. } = self;
        let texts = read.iter().map(|drawing| &drawing.entry).chain(failures.iter().map(|failure| &failure.0));
        let labels: Vec<Entry> = pictures.iter().chain(texts).cloned().collect();
        let are_files = folder.is_file() && root.is_file() && !is_catalogue && images.len() == labels.len();
        let pairing = if are_files { Pairing::in_order(images.len()) } else { Pairing::new(images, &labels) };
        let Pairing { partners, is_settled: [is_settled, is_used], ambiguities: problems, suffixes } = pairing;

        let mut owners = vec![None; labels.len()];
        (0..images.len()).for_each(|image| partners[image].into_iter().for_each(|label| owners[label] = Some(image)));
        let readable = labels.len() - failures.len();
        let strays =
            labels.into_iter().zip(is_used).take(readable).filter(|(_, is_used)| !is_used).map(|stray| stray.0);
        let mut matched = MatchedLabels {
            root,
            is_settled,
            problems,
            strays: strays.collect(),
            is_catalogue,
            suffixes,
            ..MatchedLabels::default()
        };
        matched.pictures =
            owners.iter().zip(pictures).filter_map(|(owner, picture)| Some(((*owner)?, picture))).collect();
        (matched.drawn_on, matched.drawings) =
            owners.iter().zip(read).filter_map(|(owner, drawing)| Some(((*owner)?, drawing))).unzip();
        // A note that lies among the labels is no label. But a damaged catalogue may be the one that images lack.
        let is_lacking = is_catalogue && matched.is_settled.contains(&false);
        let needed = owners[readable..].iter().zip(failures).filter(|(owner, _)| owner.is_some() || is_lacking);
        matched.problems.extend(needed.map(|(_, (_, error))| error));
        matched
    }
}

impl MatchedLabels {
    pub fn suffix_note(&self) -> Option<String> {
        let [image, label] = self.suffixes.as_ref()?;
        Some(format!("NAME{image} is paired with NAME{label} in {}", self.root.display()))
    }

    /// An error for each label that has no `partner` in a folder.
    pub fn stray_problems(&self, partner: &str, folder: &Path) -> Vec<Error> {
        let problem = |stray: &Entry| {
            let subject =
                if self.is_catalogue { format!("lists {}, which ", stray.name.display()) } else { String::new() };
            stray.error(format!("{subject}has no {partner} of the same name in {}", folder.display()))
        };
        self.strays.iter().map(problem).collect()
    }
}

/// Fails with the first problem, the number of the rest, and some advice on those.
pub(crate) fn first_of(problems: Vec<Error>, advice: &str) -> Result<()> {
    let (more, first) = (problems.len().saturating_sub(1), problems.into_iter().next());
    match first {
        Some(Error::File { path, cause }) if more > 0 => {
            Err(Error::file(&path, format!("{cause} (and {more} more{advice})")))
        }
        first => first.map_or(Ok(()), Err),
    }
}
