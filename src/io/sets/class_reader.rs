//! Deciding what the labels of a set mean where there are several classes.

use std::collections::BTreeSet;

use super::LabelFiles;
use super::label_files::MatchedLabels;
use super::label_reader::{LabelReader, surveyed};
use crate::data::{BACKGROUND, Code};
use crate::io::annotations::{codes_of, label_objects};
use crate::io::classes::{
    Assignment, ClassPictures, Found, Predictions, Unrecorded, Zero, aligned, label_of, void_beside,
};
use crate::io::masks::{ReadOptions, Survey};
use crate::io::{Class, ClassChoice, Void};
use crate::{Error, Result, ensure};

fn check_options(files: &LabelFiles) -> Result<()> {
    let names_one =
        files.coding.class != Class::Auto || !files.names.is_empty() || files.foreground.or(files.background).is_some();
    let message = "the option `classes` takes the place of the option `class`, the option `foreground` and the \
                   option `background`";
    Error::usage_if(names_one, message)?;
    Error::usage_if(files.unknown.is_some() && files.trimaps.is_none(), "the option `unknown` applies only to trimaps")
}

/// Refuses kinds of labels whose classes cannot be matched without names.
fn check_mixture(masks: &[Found], scribbles: &[Found], drawn: &[Found]) -> Result<()> {
    let is_unnamed = masks.iter().chain(scribbles).any(|found| found.code.name.is_none() && !found.code.is_blank());
    ensure!(
        drawn.is_empty() || !is_unnamed,
        "it is not known which values of the masks go with which names of the annotation files; name the values in a \
         classes.txt beside the masks, or join them, as in `classes=1+cat,2+dog`"
    );
    let values = |found: &[Found], shift: u16| -> Vec<_> {
        found.iter().map(|own| own.code.value?.checked_add(shift)).collect()
    };
    let is_shifted =
        masks.first().is_some_and(|first| first.code.value == Some(0)) && values(masks, 1) == values(scribbles, 0);
    ensure!(
        !is_shifted,
        "the masks count their classes from 0 and the scribbles from 1; name the classes in a classes.txt above both, \
         by which they are then matched"
    );
    Ok(())
}

impl LabelReader {
    pub(super) fn decide_classes(
        &mut self,
        [masks, trimaps, boxes]: &mut [MatchedLabels; 3],
        (files, choice): (&LabelFiles, &ClassChoice),
        predictions: Option<&Predictions<'_>>,
        problems: &mut Vec<Error>,
    ) -> Result<()> {
        check_options(files)?;
        let model = predictions.and_then(|own| own.model.as_ref());
        let of_model: Vec<&Code> =
            model.iter().flat_map(|model| model.named()).flat_map(|class| &class.codes).collect();
        let mut open = |matched: &mut MatchedLabels, void: Void, zero: Zero| {
            let survey = surveyed(matched, problems, |entries| Survey::new(entries, ReadOptions::default()));
            let void = if void == Void::Auto { void_beside(of_model.iter().copied(), &survey) } else { void };
            (!survey.files.is_empty())
                .then(|| ClassPictures::new(survey, &matched.root, choice, void, zero))
                .transpose()
        };
        let has_unnamed_zero = of_model.iter().any(|code| code.is_blank() && code.name.is_none());
        let pictures = [
            open(masks, files.coding.void, if has_unnamed_zero { Zero::Background } else { Zero::Unknown })?,
            open(trimaps, files.unknown.map_or(Void::Auto, Void::Value), Zero::Undrawn)?,
        ];
        let [in_masks, in_trimaps] = pictures.each_ref().map(|own| own.as_ref().map_or(&[][..], |own| &own.found));
        let in_masks = aligned(in_masks, &of_model);
        let in_trimaps = aligned(in_trimaps, &in_masks.iter().map(|found| &found.code).collect::<Vec<_>>());
        let has_pictures = pictures.iter().any(Option::is_some);
        let drawn = codes_of(masks.drawings.iter().chain(&boxes.drawings), !has_pictures);
        if *choice == ClassChoice::All && model.is_none() {
            pictures[0].iter().try_for_each(ClassPictures::refuse_instances)?;
            check_mixture(&in_masks, &in_trimaps, &drawn)?;
        }

        let mut found = [&in_masks[..], &in_trimaps, &drawn].concat();
        let unrecorded =
            predictions.filter(|_| model.is_none()).map(|own| Unrecorded::new(own, &found, choice)).transpose()?;
        found.extend(unrecorded.iter().flat_map(|own| &own.others).cloned());
        let has_blank_pixels = files.negatives.is_some() || !(masks.drawings.is_empty() && boxes.drawings.is_empty());
        self.classes = Assignment { choice, found: &found, has_blank_pixels, model }.classes()?;
        self.has_foreground = true;

        let label = |code: &Code| label_of(&self.classes, code).unwrap_or(BACKGROUND);
        let legends = [("masks", &mut self.masks, in_masks), ("scribbles", &mut self.trimaps, in_trimaps)];
        for ((kind, legend, found), pictures) in legends.into_iter().zip(&pictures) {
            let Some(pictures) = pictures else { continue };
            *legend = pictures.legend(found.iter().map(|own| label(&own.code)));
            self.encodings.push(format!("{kind} of {}", legend.description));
            self.notes.extend(pictures.notes.iter().chain(&legend.note).cloned());
        }
        if let Some(unrecorded) = unrecorded {
            self.predictions = unrecorded.legend(&self.classes)?;
            self.notes.extend(self.predictions.note.clone());
        }
        let formats: BTreeSet<&str> =
            masks.drawings.iter().chain(&boxes.drawings).map(|drawing| drawing.format.name()).collect();
        self.encodings.extend(formats.into_iter().map(str::to_owned));
        label_objects(masks.drawings.iter_mut().chain(&mut boxes.drawings).collect(), !has_pictures, label);
        self.blank_scribbles = pictures[1].iter().flat_map(ClassPictures::blank_files).cloned().collect();
        Ok(())
    }
}
