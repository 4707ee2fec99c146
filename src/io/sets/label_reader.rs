//! The label of each image of a set, and the reading of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Mutex;

use super::LabelFiles;
use super::label_files::MatchedLabels;
use crate::data::{Annotation, BACKGROUND, Classes, Mask, Rect, VOID, check_aspect, hex};
use crate::io::annotations::{AnnotationFile, select};
use crate::io::classes::Predictions;
use crate::io::masks::{Legend, ReadOptions, Survey, TrimapCoding};
use crate::io::{Class, Entry, Void};
use crate::parallel::lock;
use crate::{Error, Result, ensure};

pub(crate) enum Label {
    Mask(Entry),
    Outlines(AnnotationFile),
    Trimap(Entry),
    Boxes(AnnotationFile),
    Negative,
    Unlabeled,
}

impl Label {
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Mask(entry) | Self::Trimap(entry) => Some(entry),
            Self::Outlines(drawing) | Self::Boxes(drawing) => Some(&drawing.entry),
            Self::Negative | Self::Unlabeled => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct LabelReader {
    pub(super) masks: Legend,
    pub(super) trimaps: Legend,
    /// For predictions of several classes that holseg has not written.
    pub predictions: Legend,
    pub classes: Classes,
    /// The files of scribbles in which nothing is drawn.
    pub blank_scribbles: Vec<Entry>,
    pub has_foreground: bool,
    /// How each path is understood.
    pub encodings: Vec<String>,
    pub notes: Vec<String>,
    /// The labels that have been read at another size than their image's, by file and name: one file may hold many.
    resized: Mutex<BTreeMap<(String, OsString), [Rect; 2]>>,
}

/// Surveys the pictures of some labels. Those that cannot be read are taken out of them, and added to `problems`.
pub(super) fn surveyed(
    matched: &mut MatchedLabels,
    problems: &mut Vec<Error>,
    survey: impl FnOnce(&[&Entry]) -> Survey,
) -> Survey {
    let mut survey = survey(&matched.pictures.iter().map(|(_, entry)| entry).collect::<Vec<_>>());
    for (entry, error) in survey.failures.drain(..) {
        matched.pictures.retain(|(_, picture)| *picture != entry);
        problems.push(error);
    }
    survey
}

impl LabelReader {
    /// Decides what the masks, trimaps and boxes mean. Returns the fullest label of each image that has one, by the
    /// image's index. Files that cannot be read are added to `problems`.
    pub fn new(
        mut matched: [MatchedLabels; 3],
        files: &LabelFiles,
        predictions: Option<&Predictions<'_>>,
        problems: &mut Vec<Error>,
    ) -> Result<(Self, BTreeMap<usize, Label>)> {
        let (mut reader, [masks, trimaps, boxes]) = (Self::default(), &matched);
        let has_others = !(masks.drawings.is_empty() && trimaps.pictures.is_empty() && boxes.drawings.is_empty());
        if masks.pictures.is_empty() && has_others && matches!(files.coding.void, Void::Value(_) | Void::Colour(_)) {
            let cause = "the option `void` applies only to masks that are images; trimaps take the option `unknown`";
            return Err(Error::Usage(cause.into()));
        }
        match &files.classes {
            Some(choice) => reader.decide_classes(&mut matched, (files, choice), predictions, problems)?,
            None => reader.decide_foreground(&mut matched, files, problems)?,
        }
        let [masks, trimaps, boxes] = matched;
        if let Some(drawing) = masks.drawings.iter().find(|drawing| drawing.has_bare_box()) {
            let advice = "the option `boxes` learns the shapes inside them";
            reader.notes.push(format!("rectangles, such as in {}, are filled in; {advice}", drawing.entry));
        }

        let mut labels = BTreeMap::new();
        labels.extend(boxes.drawn_on.into_iter().zip(boxes.drawings.into_iter().map(Label::Boxes)));
        labels.extend(trimaps.pictures.into_iter().map(|(image, entry)| (image, Label::Trimap(entry))));
        labels.extend(masks.drawn_on.into_iter().zip(masks.drawings.into_iter().map(Label::Outlines)));
        labels.extend(masks.pictures.into_iter().map(|(image, entry)| (image, Label::Mask(entry))));
        Ok((reader, labels))
    }

    fn decide_foreground(
        &mut self,
        [masks, trimaps, boxes]: &mut [MatchedLabels; 3],
        files: &LabelFiles,
        problems: &mut Vec<Error>,
    ) -> Result<()> {
        self.decide_pictures(masks, trimaps, files, problems)?;
        let has_pictures = !(masks.pictures.is_empty() && trimaps.pictures.is_empty());
        let mut names = files.names.clone();
        if has_pictures && masks.drawings.is_empty() && files.boxes.is_none() && !names.is_empty() {
            let advice = "which only annotation files have; these masks take values, a colour, or `nonzero`, \
                          and the option `classes` takes the names of a classes.txt";
            return Err(Error::Usage(format!("`class={}` is a name, {advice}", names.join(","))));
        }
        match &files.coding.class {
            Class::Values(values) if !has_pictures => names.extend(values.iter().map(u16::to_string)),
            Class::Colours(colours) if !has_pictures => names.extend(colours.iter().copied().map(hex)),
            _ => {}
        }
        for drawn in [masks, boxes].into_iter().filter(|matched| !matched.drawings.is_empty()) {
            let encoding = select(&mut drawn.drawings, &names, files.coding.class == Class::Nonzero, &drawn.root)?;
            self.encodings.push(encoding);
            self.has_foreground |= drawn.drawings.iter().any(AnnotationFile::has_foreground);
        }
        Ok(())
    }

    fn decide_pictures(
        &mut self,
        masks: &mut MatchedLabels,
        trimaps: &mut MatchedLabels,
        files: &LabelFiles,
        problems: &mut Vec<Error>,
    ) -> Result<()> {
        let LabelFiles { foreground, background, unknown, .. } = *files;
        ensure!(
            files.trimaps.is_some() || foreground.or(background).or(unknown).is_none(),
            "the option `foreground`, the option `background` and the option `unknown` apply only to trimaps"
        );
        let mut coding = files.coding.clone();
        let mut survey = surveyed(masks, problems, |entries| Survey::new(entries, ReadOptions::default()));
        if !trimaps.pictures.is_empty() {
            // Beside masks, trimaps in the usual coding leave the class to them.
            let is_shared = foreground.is_none() && (survey.files.is_empty() || background.or(unknown).is_some());
            let own = foreground.map_or(Class::Auto, |value| Class::Values(vec![value]));
            let class = if is_shared { &files.coding.class } else { &own };
            if is_shared
                && matches!(class, Class::Values(values) if survey.found().iter().all(|value| !values.contains(value)))
            {
                coding.class = Class::Auto;
            }
            let coding = TrimapCoding { class, background, unknown };
            let survey = surveyed(trimaps, problems, |entries| coding.survey(entries));
            if !survey.files.is_empty() {
                self.trimaps = coding.legend(&survey, &trimaps.root)?;
                self.encodings.push(format!("trimaps of {}", self.trimaps.description));
            }
        }
        if !survey.files.is_empty() {
            self.masks = coding.decide(&mut survey)?;
            self.encodings.insert(0, format!("masks of {}", self.masks.description));
            self.notes.extend(self.masks.note.clone());
        }
        self.has_foreground = self.masks.has_foreground || self.trimaps.has_foreground;
        Ok(())
    }

    /// The known labels of an image, at its size, and what the others stand for.
    pub fn read(&self, label: &Label, frame: Rect) -> Result<(Mask, Annotation)> {
        let fitted = |entry: &Entry, own: Rect| {
            check_aspect(own, frame).map_err(|cause| entry.error(cause))?;
            if own != frame {
                let key = (entry.to_string(), entry.name.clone().into());
                lock(&self.resized).insert(key, [own, frame]);
            }
            Ok(())
        };
        let sized = |entry: &Entry, mask: Mask| fitted(entry, mask.frame()).map(|()| mask.resized(frame));
        Ok(match label {
            Label::Mask(entry) => (sized(entry, self.masks.read_entry(entry)?)?, Annotation::Mask),
            Label::Outlines(drawing) => (sized(&drawing.entry, drawing.mask(frame)?)?, Annotation::Mask),
            Label::Trimap(entry) => (sized(entry, self.trimaps.read_entry(entry)?)?, Annotation::Trimap),
            Label::Boxes(drawing) => {
                fitted(&drawing.entry, drawing.frame(frame)?)?;
                let boxes = drawing.boxes(frame)?;
                let rects: Vec<Rect> = boxes.iter().map(|&(rect, _)| rect).collect();
                let mask = Mask::of_boxes(frame, &rects, VOID);
                (mask, if self.classes.is_named() { Annotation::ClassBoxes(boxes) } else { Annotation::Boxes(rects) })
            }
            Label::Negative => (Mask::of_boxes(frame, &[], BACKGROUND), Annotation::Mask),
            Label::Unlabeled => (Mask::of_boxes(frame, &[frame], VOID), Annotation::Unlabeled),
        })
    }

    /// What has been done so far that the user did not ask for.
    pub fn all_notes(&self) -> Vec<String> {
        let resized = lock(&self.resized);
        let note = resized.first_key_value().map(|((name, _), [from, to])| {
            let count = resized.len();
            let rest = if count > 1 { format!(", and {} more labels likewise", count - 1) } else { String::new() };
            let [from, to] = [from, to].map(|size| format!("{}×{}", size.width, size.height));
            format!("{name} is resized from {from} to its image's {to}{rest}")
        });
        self.notes.iter().cloned().chain(note).collect()
    }
}
