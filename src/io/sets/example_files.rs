//! A training set that is read from files as it is needed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::inputs::Inputs;
use super::label_files::{LabelSource, MatchedLabels, Role, first_of};
use super::label_reader::{Label, LabelReader};
use super::one_folder::take_results;
use super::{LabelFiles, list_inputs};
use crate::data::{Classes, Example, Examples};
use crate::io::images::{join_named, list_reachable};
use crate::io::paths::identity;
use crate::io::{Coding, Entry, join_channel_files, list_images};
use crate::parallel::try_map;
use crate::{Error, Result, ensure};

/// Image files with their label files. `docs/inputs.md` has the rules by which they are paired and read.
///
/// ```
/// use holseg::data::{Coding, ExampleFiles, Examples};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// # let scene = holseg::experiment::scenes::scene(32, 0);
/// # holseg::data::picture::render(scene.image()).save(folder.join("part.jpg")).unwrap();
/// # scene.mask().save(&folder.join("part_mask.png"))?;
/// // The folder holds part.jpg and part_mask.png.
/// let files = ExampleFiles::open(folder, folder, &Coding::default())?;
/// assert_eq!(files.count(), 1);
/// assert_eq!(files.load(0)?.mask(), scene.mask());
/// # Ok::<(), holseg::Error>(())
/// ```
pub struct ExampleFiles {
    pub(crate) files: Vec<(Entry, Label)>,
    pub(crate) reader: LabelReader,
    /// The folders of the labels, for messages.
    roots: String,
    white: Option<f32>,
}

impl ExampleFiles {
    /// Pairs every image with its mask. A file without a partner is an error.
    pub fn open(images: &Path, masks: &Path, coding: &Coding) -> Result<Self> {
        let labels = LabelFiles { masks: Some(masks.to_owned()), coding: coding.clone(), ..Default::default() };
        Self::with_labels(images, &labels)
    }

    /// Pairs every image with the fullest label of its name: a mask, else a trimap, else boxes.
    pub fn with_labels(images: &Path, labels: &LabelFiles) -> Result<Self> {
        let mut problems = Vec::new();
        let files = Self::gather(images, labels, &mut problems);
        first_of(problems, "; `holseg inspect` lists all problems").and(files)
    }

    /// The same of the files that have no problem.
    pub(crate) fn gather(folder: &Path, labels: &LabelFiles, problems: &mut Vec<Error>) -> Result<Self> {
        let (mut images, unreachable) = list_reachable(folder)?;
        problems.extend(unreachable);
        take_results(&mut images);
        let paths = [(&labels.masks, Role::Masks), (&labels.trimaps, Role::Trimaps), (&labels.boxes, Role::Boxes)];
        let [masks, trimaps, boxes] = paths.map(|(root, role)| {
            root.as_ref().map(|root| LabelSource::open(root, role, Some((folder, &mut images)))).transpose()
        });
        let mut sources = [masks?, trimaps?, boxes?];
        sources.iter_mut().flatten().for_each(|source| problems.append(&mut source.unreachable));
        // Beside images of labels, a suffix is theirs alone.
        if let (Some(suffix), Some(source)) = (&labels.suffix, sources.iter_mut().flatten().next()) {
            source.keep_suffix(suffix)?;
        }
        join_named(&mut images, sources.iter().flatten().flat_map(LabelSource::entries));
        if images.is_empty() {
            return Err(Error::file(folder, "holds no images besides the labels"));
        }
        images.sort_by_cached_key(Entry::order);
        let mut matched = sources
            .map(|source| source.map_or_else(MatchedLabels::default, |source| source.match_with(folder, &images)));

        let roots = paths.iter().flat_map(|(root, _)| *root).map(|root| root.display().to_string());
        let roots = roots.collect::<Vec<_>>().join(" or ");
        matched.iter_mut().for_each(|matched| problems.append(&mut matched.problems));
        let lack = if labels.trimaps.is_some() || labels.boxes.is_some() { "label" } else { "mask" };
        let is_lonely = |&index: &usize| matched.iter().all(|matched| matched.is_settled.get(index) != Some(&true));
        let negatives = labels.negatives.as_deref().map(list_images).transpose()?.unwrap_or_default();
        let negatives: HashSet<PathBuf> = negatives.iter().map(|entry| identity(&entry.path)).collect();
        let lonely =
            (0..images.len()).filter(is_lonely).filter(|&index| !negatives.contains(&identity(&images[index].path)));
        // Annotation tools save no file for an image on which nothing is drawn.
        let is_drawn = matched.iter().any(|matched| !matched.drawings.is_empty());
        let advice = if is_drawn {
            format!("; if such images are empty, add `negatives={}`", folder.display())
        } else {
            String::new()
        };
        // People scribble on a few of their images, and their tools save no file for the others.
        let are_scribbles = labels.trimaps.is_some() && labels.masks.is_none() && labels.boxes.is_none();
        let (mut unscribbled, lonely): (Vec<usize>, Vec<usize>) = lonely.partition(|_| are_scribbles);
        let lacking = |index: usize| images[index].error(format!("has no {lack} of the same name in {roots}{advice}"));
        problems.extend(lonely.into_iter().map(lacking));
        let mut notes = Vec::new();
        for matched in &matched {
            let (root, count) = (matched.root.display(), matched.strays.len());
            if !matched.is_catalogue {
                problems.extend(matched.stray_problems("image", folder));
            } else if let Some(first) = matched.strays.first().map(|stray| stray.name.display()) {
                let folder = folder.display();
                notes.push(format!("{count} of the images that {root} lists are not in {folder}, such as {first}"));
            }
            notes.extend(matched.suffix_note());
        }

        let (mut reader, mut chosen) = LabelReader::new(matched, labels, None, problems)?;
        let blank: HashSet<String> = reader.blank_scribbles.iter().map(Entry::to_string).collect();
        let is_blank = |label: &Label| matches!(label, Label::Trimap(entry) if blank.contains(&entry.to_string()));
        unscribbled.extend(chosen.extract_if(.., |_, label| is_blank(label)).map(|(index, _)| index));
        notes.extend(unscribbled.iter().min().map(|&first| {
            format!("{} images have no strokes and are passed over, such as {}", unscribbled.len(), images[first])
        }));
        reader.notes.splice(0..0, notes);
        let files = chosen.into_iter().map(|(index, label)| (images[index].clone(), label)).collect();
        let mut set = Self { files, reader, roots, white: labels.white };
        if let Some(negatives) = labels.negatives.as_deref().filter(|_| problems.is_empty()) {
            set.add_negatives(negatives)?;
        }
        Ok(set)
    }

    /// Adds images that hold no foreground. Files that the set has already, as images or as labels, are passed over.
    pub fn add_negatives(&mut self, images: &Path) -> Result<()> {
        self.classes().check_negatives()?;
        self.add(images, || Label::Negative)
    }

    /// Adds images without labels, likewise.
    pub fn add_unlabeled(&mut self, images: &Path) -> Result<()> {
        self.add(images, || Label::Unlabeled)
    }

    fn add(&mut self, images: &Path, label: fn() -> Label) -> Result<()> {
        let known: HashSet<PathBuf> = self.paths().map(identity).collect();
        let Inputs { mut images, notes, failures } = list_inputs(&[images])?;
        join_channel_files(&mut images, self.images().map(|image| image.paths().count()).max().unwrap_or(1));
        first_of(failures, "")?;
        let count = self.files.len();
        let new = images.into_iter().filter(|entry| !known.contains(&identity(&entry.path)));
        self.files.extend(new.map(|entry| (entry, label())));
        self.reader.notes.extend(notes.into_iter().filter(|_| self.files.len() > count));
        Ok(())
    }

    /// Refuses labels that hold no foreground, before any image is read.
    pub fn require_foreground(&self) -> Result<()> {
        let roots = &self.roots;
        ensure!(self.reader.has_foreground, "no label in {roots} holds any foreground, so there is nothing to learn");
        Ok(())
    }

    /// What has been done to the files that the user did not ask for, such as thresholding. Labels that are resized
    /// are among it once they have been loaded.
    pub fn notes(&self) -> Vec<String> {
        self.reader.all_notes()
    }

    /// What the labels of its examples stand for.
    pub fn classes(&self) -> &Classes {
        &self.reader.classes
    }

    /// The image of each example.
    pub fn images(&self) -> impl Iterator<Item = &Entry> {
        self.files.iter().map(|(image, _)| image)
    }

    /// Every file of the set.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flat_map(|(image, label)| [image].into_iter().chain(label.entry())).flat_map(Entry::paths)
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
        let (entry, label) = &self.files[index];
        let image = entry.open()?;
        let image = if let Some(white) = self.white { image.with_white(white)? } else { image };
        let (mask, annotation) = self.reader.read(label, image.frame()).map_err(|error| error.about(entry))?;
        Ok(Example::from_parts(entry.to_string(), image, mask, annotation).with_classes(self.classes().clone()))
    }
}
