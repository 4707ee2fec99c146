//! Deciding what the labels of a set mean where there are several classes.

use std::collections::BTreeSet;

use super::LabelFiles;
use super::label_files::MatchedLabels;
use super::label_reader::{LabelReader, surveyed};
use crate::data::Code;
use crate::io::annotations::{codes_of, label_objects};
use crate::io::classes::{Assignment, ClassPictures, Found, Predictions, label_of};
use crate::io::masks::{ReadOptions, Survey};
use crate::io::{Class, ClassChoice, Void};
use crate::{Error, Result, ensure};

/// The same codes, known only by their names.
fn by_name(found: &[Found]) -> Vec<Found> {
    found
        .iter()
        .map(|own| Found { code: Code { name: own.code.name.clone(), ..Code::default() }, file: own.file.clone() })
        .collect()
}

impl LabelReader {
    pub(super) fn decide_classes(
        &mut self,
        [masks, trimaps, boxes]: &mut [MatchedLabels; 3],
        (files, choice): (&LabelFiles, &ClassChoice),
        predictions: &Predictions,
        problems: &mut Vec<Error>,
    ) -> Result<()> {
        let names_one = files.coding.class != Class::Auto
            || !files.names.is_empty()
            || files.foreground.or(files.background).is_some();
        let message = "the option `classes` takes the place of the option `class`, the option `foreground` and the option `background`";
        Error::usage_if(names_one, message)?;
        Error::usage_if(
            files.unknown.is_some() && files.trimaps.is_none(),
            "the option `unknown` applies only to trimaps",
        )?;
        let model = predictions.model.as_ref();
        let mut open =
            |matched: &mut MatchedLabels, void: Void, are_scribbles: bool| -> Result<Option<ClassPictures>> {
                let survey = surveyed(matched, problems, |entries| Survey::new(entries, ReadOptions::default()));
                if survey.files.is_empty() {
                    return Ok(None);
                }
                let pictures = ClassPictures::new(survey, &matched.root, choice, void, are_scribbles)?;
                if *choice == ClassChoice::All && model.is_none() && !are_scribbles {
                    pictures.refuse_instances()?;
                }
                Ok(Some(pictures))
            };
        let pictures = [
            open(masks, files.coding.void, false)?,
            open(trimaps, files.unknown.map_or(Void::Auto, Void::Value), true)?,
        ];
        let [mut in_masks, mut in_trimaps] =
            pictures.each_ref().map(|own| own.as_ref().map_or(Vec::new(), |own| own.found.clone()));

        // Scribbles count from 1 where masks count from 0. Names still tell which classes are the same.
        let is_renamed = |a: &Found, b: &Found| {
            a.code.matches(&b.code) && a.code.name.is_some() && b.code.name.is_some() && a.code.name != b.code.name
        };
        if in_trimaps.iter().any(|stroke| in_masks.iter().any(|mask| is_renamed(stroke, mask))) {
            in_trimaps = by_name(&in_trimaps);
        }
        let knows =
            |found: &[Found]| model.is_some_and(|model| found.iter().all(|own| label_of(model, &own.code).is_some()));
        if *choice == ClassChoice::All && !knows(&in_masks) && knows(&by_name(&in_masks)) {
            in_masks = by_name(&in_masks);
        }
        let has_pictures = pictures.iter().any(Option::is_some);
        let drawn = codes_of(masks.drawings.iter().chain(&boxes.drawings), !has_pictures);
        let in_pictures = [&in_masks[..], &in_trimaps].concat();
        let is_unnamed = in_pictures.iter().any(|found| found.code.name.is_none() && !found.code.is_blank());
        ensure!(
            *choice != ClassChoice::All || drawn.is_empty() || !is_unnamed,
            "it is not known which values of the masks go with which names of the annotation files; name the values in a \
             classes.txt beside the masks, or join them, as in `classes=1+cat,2+dog`"
        );
        let mut found = [in_pictures, drawn].concat();
        if !in_masks.is_empty() && in_masks.iter().all(|own| own.code.value.is_some_and(|value| value < 255)) {
            let is_new = |predicted: &&Found| !in_masks.iter().any(|own| own.code.matches(&predicted.code));
            found.extend(predictions.found.iter().filter(is_new).cloned());
        }
        let has_blank_pixels = files.negatives.is_some() || !(masks.drawings.is_empty() && boxes.drawings.is_empty());
        self.classes = Assignment { choice, found: &found, has_blank_pixels, model }.classes()?;
        self.has_foreground = true;

        let legends = [("masks", &mut self.masks, in_masks), ("scribbles", &mut self.trimaps, in_trimaps)];
        for ((kind, legend, found), pictures) in legends.into_iter().zip(&pictures) {
            let Some(pictures) = pictures else { continue };
            *legend = pictures.legend(&found.into_iter().map(|own| own.code).collect::<Vec<_>>(), &self.classes);
            self.encodings.push(format!("{kind} of {}", legend.description));
            self.notes.extend(pictures.notes.iter().chain(&legend.note).cloned());
        }
        let formats: BTreeSet<&str> =
            masks.drawings.iter().chain(&boxes.drawings).map(|drawing| drawing.format.name()).collect();
        self.encodings.extend(formats.into_iter().map(str::to_owned));
        label_objects(masks.drawings.iter_mut().chain(&mut boxes.drawings).collect(), !has_pictures, |code| {
            label_of(&self.classes, code)
        });
        self.blank_scribbles = pictures[1].iter().flat_map(ClassPictures::blank_files).cloned().collect();
        Ok(())
    }
}
