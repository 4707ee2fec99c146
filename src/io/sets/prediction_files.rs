//! Scoring a folder of predictions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::label_files::{LabelSource, MatchedLabels, Role, first_of};
use super::label_reader::{Label, LabelReader};
use super::names::{Name, label_words};
use super::pairing::Pairing;
use super::{LabelFiles, list_inputs, one_folder};
use crate::data::{Classes, ConfusionMatrix, Evaluation, ImageScore, Mask, VOID};
use crate::io::classes::Predictions;
use crate::io::images::{join_named, list_reachable};
use crate::io::masks::{Kind, Layers, MaskFile};
use crate::io::paths::identity;
use crate::io::picture::{recorded_classes, recorded_gaps};
use crate::io::{Class, ClassChoice, Coding, Entry};
use crate::parallel::try_map;
use crate::{Error, Result};

/// Takes out each prediction such as `x_mask` that lies beside `x`, since it was made from a mask. Says so in a note.
fn take_predictions_of_masks(entries: &mut Vec<Entry>) -> Option<String> {
    let is_marked = |entry: &Entry| label_words(&Name::of(entry).whole()) > 0;
    let plain: HashSet<_> =
        entries.iter().filter(|entry| !is_marked(entry)).map(|entry| Name::of(entry).bare()).collect();
    let taken: Vec<_> =
        entries.extract_if(.., |entry| is_marked(entry) && plain.contains(&Name::of(entry).bare())).collect();
    Some(format!("{} predictions are passed over as those of masks, such as {}", taken.len(), taken.first()?))
}

/// A prediction of one foreground.
fn read_binary(entry: &Entry) -> Result<Mask> {
    let file = MaskFile::open(entry, Layers { has_no_gaps: true, ..Layers::default() })?;
    let has_classes = recorded_classes(&entry.path).is_some_and(|classes| classes.planes() > 1);
    if has_classes || file.kind == Kind::Colour || file.distinct().range(1..).count() > 1 {
        return Err(entry
            .error("is not a binary mask, which holds 0 and one other value; for several, use the option `classes`"));
    }
    Ok(Mask::from_labels(file.width, file.values.iter().map(|&value| u8::from(value != 0)).collect()))
}

/// Predicted masks, each with its true labels.
///
/// ```
/// use holseg::data::{Coding, PredictionFiles};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let [predicted, masks] = ["predicted", "masks"].map(|name| folder.path().join(name));
/// # let scene = holseg::experiment::scenes::scene(32, 0);
/// # scene.mask().save(&predicted.join("a.png"))?;
/// # scene.mask().save(&masks.join("a_mask.png"))?;
/// let files = PredictionFiles::open(&predicted, &masks, &Coding::default(), &[])?;
/// assert_eq!(files.evaluate()?.iou, 1.0);
/// # Ok::<(), holseg::Error>(())
/// ```
pub struct PredictionFiles {
    files: Vec<(Entry, Label)>,
    /// The predictions that have no label, and are not scored.
    unlabelled: Vec<Entry>,
    reader: LabelReader,
    /// The classes that holseg has recorded in the predictions.
    model: Option<Classes>,
    masks: PathBuf,
}

impl PredictionFiles {
    /// Pairs every true mask with its prediction. `names` chooses the foreground of annotation files.
    pub fn open(predictions: &Path, masks: &Path, coding: &Coding, names: &[String]) -> Result<Self> {
        let labels = LabelFiles { coding: coding.clone(), names: names.to_vec(), ..LabelFiles::default() };
        Self::with_labels(predictions, masks, &labels)
    }

    /// The same, where `labels` says how the masks are chosen and read. Its own paths are not used.
    pub fn with_labels(predictions: &Path, masks: &Path, labels: &LabelFiles) -> Result<Self> {
        let (mut entries, mut unreachable) = list_reachable(predictions)?;
        // `predict` may have written its scores beside its masks.
        let is_array = |entry: &Entry| entry.has_extension(&["npy"]);
        let pictures: HashSet<String> = entries.iter().filter(|entry| !is_array(entry)).map(Entry::key).collect();
        entries.retain(|entry| !(is_array(entry) && pictures.contains(&entry.key())));
        entries.sort_by_cached_key(Entry::order);
        let of_masks = take_predictions_of_masks(&mut entries);

        let mut source = LabelSource::open(masks, Role::Masks, None)?;
        labels.suffix.as_deref().map(|suffix| source.keep_suffix(suffix)).transpose()?;
        unreachable.append(&mut source.unreachable);
        let mut matched = source.match_with(predictions, &entries);
        let mut problems = std::mem::take(&mut matched.problems);
        problems.extend(matched.stray_problems("prediction", predictions));
        let note = matched.suffix_note();
        let (known, mut labels) = (Predictions::new(predictions, &entries)?, labels.clone());
        if known.model.is_some() && labels.coding.class == Class::Auto && labels.names.is_empty() {
            labels.classes.get_or_insert(ClassChoice::All);
        }
        let matched = [matched, MatchedLabels::default(), MatchedLabels::default()];
        let read = LabelReader::new(matched, &labels, Some(&known), &mut problems);
        let (mut reader, labels) = first_of(problems, "").and(read)?;
        reader.notes.extend(note.into_iter().chain(of_masks).chain(unreachable.iter().map(Error::to_string)));
        let unlabelled = (0..entries.len()).filter(|index| !labels.contains_key(index));
        let unlabelled = unlabelled.map(|index| entries[index].clone()).collect();
        let files = labels.into_iter().map(|(index, label)| (entries[index].clone(), label)).collect();
        Ok(Self { files, unlabelled, reader, model: known.model, masks: masks.to_owned() })
    }

    /// The predictions that have no label of the same name. They are not scored.
    pub fn unlabelled(&self) -> &[Entry] {
        &self.unlabelled
    }

    /// Scores those too, as predictions of images without foreground: all of them, or those of the images at a path.
    pub fn add_negatives(&mut self, images: Option<&Path>) -> Result<()> {
        self.classes().check_negatives()?;
        let partners = match images {
            Some(images) => Pairing::new(&self.unlabelled, &list_inputs(&[images])?.images).partners,
            None => vec![Some(0); self.unlabelled.len()],
        };
        for (entry, partner) in std::mem::take(&mut self.unlabelled).into_iter().zip(partners) {
            match partner {
                Some(_) => self.files.push((entry, Label::Negative)),
                None => self.unlabelled.push(entry),
            }
        }
        self.files.sort_by_cached_key(|(entry, _)| entry.order());
        Ok(())
    }

    /// The predicted and the true mask of one image, in the order of [`Evaluation::per_image`].
    pub fn load(&self, index: usize) -> Result<[Mask; 2]> {
        let (entry, label) = &self.files[index];
        let predicted = match &self.model {
            _ if !self.classes().is_named() => read_binary(entry)?,
            Some(model) => Predictions::read(entry, model, self.classes())?,
            None => self.reader.predictions.read_entry(entry)?,
        };
        let (truth, _) = self.reader.read(label, predicted.frame()).map_err(|error| error.about(entry))?;
        let truth = truth.with_gaps_as(VOID, recorded_gaps(&entry.path, predicted.frame()).as_ref());
        if predicted.labels().iter().zip(truth.labels()).any(|(&found, &real)| found == VOID && real != VOID) {
            return Err(entry.error("holds 255 where its mask has a class; a prediction gives each pixel a class"));
        }
        Ok([predicted, truth])
    }

    /// What the labels of those masks stand for.
    pub fn classes(&self) -> &Classes {
        &self.reader.classes
    }

    /// Scores every prediction.
    pub fn evaluate(&self) -> Result<Evaluation> {
        let (classes, mut scores, mut total) = (self.classes(), Vec::new(), ConfusionMatrix::new(self.classes()));
        let count = |&index: &usize| {
            self.load(index).and_then(|[predicted, truth]| ConfusionMatrix::between(&predicted, &truth, classes))
        };
        // Each image has a whole matrix, so only some are held at a time.
        for indices in (0..self.files.len()).collect::<Vec<_>>().chunks(64) {
            for (&index, matrix) in indices.iter().zip(try_map(indices, count)?) {
                scores.push(ImageScore::of_classes(self.files[index].0.name.display().to_string(), &matrix, classes));
                total.add(&matrix);
            }
        }
        if total == ConfusionMatrix::new(classes) {
            return Err(Error::file(&self.masks, "every pixel is void, so there is nothing to score"));
        }
        Ok(Evaluation::new(scores).with_classes(total, classes))
    }

    /// The image in a folder that each prediction is of.
    pub fn find_images(&self, folder: &Path) -> Result<Vec<Entry>> {
        let mut images = list_inputs(&[folder])?.images;
        if folder.is_file() && images.len() == self.files.len() {
            return Ok(images);
        }
        if identity(folder) == identity(&self.masks) {
            images = one_folder::split(images.clone(), folder).map_or(images, |[photographs, _]| photographs);
        }
        let predictions: Vec<Entry> = self.files.iter().map(|file| file.0.clone()).collect();
        join_named(&mut images, predictions.iter());
        let pairing = Pairing::new(&predictions, &images);
        first_of(pairing.ambiguities, "")?;
        let image = |(prediction, partner): (&Entry, Option<usize>)| {
            let lack = || prediction.error(format!("has no image of the same name in {}", folder.display()));
            partner.map(|index| images[index].clone()).ok_or_else(lack)
        };
        predictions.iter().zip(pairing.partners).map(image).collect()
    }

    /// What has been done to the true masks that the user did not ask for, and which predictions are left out.
    pub fn notes(&self) -> Vec<String> {
        const MAX_NAMED: usize = 10;
        let count = self.unlabelled.len();
        let names: Vec<_> = self.unlabelled.iter().take(MAX_NAMED).map(Entry::to_string).collect();
        let rest = if count > MAX_NAMED { format!(" and {} more", count - MAX_NAMED) } else { String::new() };
        let unscored = (count > 0).then(|| {
            format!(
                "{count} of the predictions have no label and are not scored: {}{rest}; if their images hold no \
                 foreground, add `negatives=true`",
                names.join(", ")
            )
        });
        self.reader.all_notes().into_iter().chain(unscored).collect()
    }

    /// Every predicted and true file.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let scored = self.files.iter().flat_map(|(mask, label)| [mask].into_iter().chain(label.entry()));
        scored.chain(&self.unlabelled).map(|entry| &*entry.path)
    }
}
