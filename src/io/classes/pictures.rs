//! The classes in masks or scribbles that are stored as images.

use std::collections::BTreeMap;
use std::path::Path;

use super::instances::refuse_instances;
use super::names::name_codes;
use super::{ClassChoice, Found, label_of};
use crate::Result;
use crate::data::{BACKGROUND, Classes, Code, VOID};
use crate::io::images::{Colour, grey, is_grey};
use crate::io::masks::{Kind, Legend, MaskSummary, ReadOptions, Survey, refuse_shuffled_palettes};
use crate::io::{Coding, Entry, Void};

/// A set that has a value from 1 to this holds the numbers of classes, and not shades of grey.
const MAX_FIRST_NUMBER: u16 = 15;

/// The files of one folder, and what they hold.
pub struct ClassPictures {
    survey: Survey,
    by_colour: bool,
    void: Option<Code>,
    /// Each code but void.
    pub found: Vec<Found>,
    pub notes: Vec<String>,
}

fn names_value(choice: &ClassChoice, is_wanted: impl Fn(u16) -> bool) -> bool {
    matches!(choice, ClassChoice::Listed(classes) if classes.iter().flatten().filter_map(|code| code.value).any(is_wanted))
}

impl ClassPictures {
    /// In scribbles, void is what has not been drawn on: 255 as in masks, or else 0.
    pub fn new(survey: Survey, root: &Path, choice: &ClassChoice, void: Void, are_scribbles: bool) -> Result<Self> {
        let (mut survey, by_colour) = Self::settle_reading(survey, choice, void)?;
        survey.refuse_lossy()?;
        let values = survey.found();
        let are_numbers = survey.has(Kind::Palette) || values.range(1..=MAX_FIRST_NUMBER).next().is_some();
        let is_255_void = are_numbers && values.range(1..255).next().is_some() && values.last() == Some(&255);
        let void = match void {
            Void::Value(value) => Some(Code { value: Some(value), colour: grey(value), ..Code::default() }),
            Void::Colour(colour) => Some(Code { colour: Some(colour), ..Code::default() }),
            Void::Auto if is_255_void && !names_value(choice, |value| value == 255) => {
                Some(Code { value: Some(255), ..Code::default() })
            }
            Void::Auto if are_scribbles && !survey.has_gaps() && !names_value(choice, |value| value == 0) => {
                Some(Code { value: Some(0), colour: Some([0; 3]), ..Code::default() })
            }
            Void::Auto | Void::None => None,
        };
        survey.files.sort_by_key(|file| file.kind != Kind::Palette);
        let mut pictures = Self { survey, by_colour, void, found: Vec::new(), notes: Vec::new() };
        let mut found = BTreeMap::new();
        for file in &pictures.survey.files {
            for (_, code) in pictures.codes_of(file) {
                let key = (code.value, code.colour.filter(|_| by_colour));
                found.entry(key).or_insert_with(|| Found { code, file: file.entry.clone() });
            }
        }
        pictures.found = found.into_values().collect();
        let starts_at_one = are_scribbles && pictures.void.as_ref().is_some_and(Code::is_blank);
        let mut codes: Vec<&mut Code> = pictures.found.iter_mut().map(|found| &mut found.code).collect();
        pictures.notes.extend(name_codes(&mut codes, root, starts_at_one)?);
        Ok(pictures)
    }

    /// The set as it is to be read, and whether that is by colour.
    fn settle_reading(mut survey: Survey, choice: &ClassChoice, void: Void) -> Result<(Survey, bool)> {
        let values = survey.found();
        if survey.has_gaps() && (void == Void::None || names_value(choice, |value| !values.contains(&value))) {
            survey = survey.without_gaps();
        }
        // An optimiser may have given some files palettes of their own, whose indices mean nothing.
        let is_shuffled = refuse_shuffled_palettes(&survey).is_err();
        let mut colours =
            survey.files.iter().filter(|file| file.kind == Kind::Palette).flat_map(|file| file.values.values());
        let are_shades = survey.has(Kind::Palette) && colours.all(|colour| colour.is_some_and(is_grey));
        if are_shades && (is_shuffled || survey.has(Kind::Grey)) {
            let entries: Vec<&Entry> = survey.files.iter().map(|file| &file.entry).collect();
            survey = Survey::new(&entries, ReadOptions { by_shade: true, ..survey.reading });
        }
        survey.set_bit(Coding::default().bit_value(&survey));
        // The numbers of thin classes beside a void of 255 lie on slopes too, but only soft edges come near white.
        let has_near_white = survey.found().range(192..).nth(1).is_some();
        if *choice == ClassChoice::All
            && has_near_white
            && let Some(white) = survey.soft_white()?
        {
            survey.harden(white)?;
        }
        let by_colour = survey.is_in_colour() || (is_shuffled && !are_shades);
        Ok((survey, by_colour))
    }

    fn code(&self, file: &MaskSummary, value: u16, colour: Option<Colour>) -> Option<Code> {
        let stored = Code { value: (file.kind != Kind::Colour).then_some(value), colour, ..Code::default() };
        // Where palettes are read by colour, only their last index still means something.
        let seen = Code { value: stored.value.filter(|_| !self.by_colour), ..stored.clone() };
        let is_void = |void: &Code| void.matches(if void.value == Some(255) { &stored } else { &seen });
        (!self.void.as_ref().is_some_and(is_void)).then_some(seen)
    }

    /// The values of a file that are not void, with their codes.
    fn codes_of(&self, file: &MaskSummary) -> Vec<(u16, Code)> {
        file.values.iter().filter_map(|(&value, &colour)| Some((value, self.code(file, value, colour)?))).collect()
    }

    pub fn refuse_instances(&self) -> Result<()> {
        let values_of = |file: &MaskSummary| {
            self.codes_of(file).into_iter().filter(|(_, code)| !code.is_blank()).map(|(value, _)| value).collect()
        };
        refuse_instances(&self.survey, self.found.len(), values_of)
    }

    /// The files that hold nothing but void.
    pub fn blank_files(&self) -> Vec<&Entry> {
        self.survey.files.iter().filter(|file| self.codes_of(file).is_empty()).map(|file| &file.entry).collect()
    }

    /// How to read the files. `codes` stands for [`ClassPictures::found`], one for each.
    pub fn legend(&self, codes: &[Code], classes: &Classes) -> Legend {
        let of_found = self
            .found
            .iter()
            .zip(codes)
            .map(|(found, code)| (&found.code, label_of(classes, code).unwrap_or(BACKGROUND)));
        let mut labels = vec![if self.by_colour { BACKGROUND } else { VOID }; 1 << 16];
        let mut colours = BTreeMap::new();
        for file in self.survey.files.iter().filter(|_| self.by_colour) {
            for (&value, &colour) in
                file.values.iter().filter(|(value, colour)| self.code(file, **value, **colour).is_none())
            {
                match (file.kind, value) {
                    (Kind::Palette | Kind::Grey, 255) => labels[255] = VOID,
                    _ => colours.extend(colour.map(|colour| (colour, VOID))),
                }
            }
        }
        for (code, label) in of_found {
            code.value.into_iter().for_each(|value| labels[usize::from(value)] = label);
            colours.extend(code.colour.map(|colour| (colour, label)));
        }
        let mut legend = Legend::of_classes(&self.survey, labels, self.by_colour.then_some(colours));
        legend.description = match (self.by_colour, self.survey.has(Kind::Palette)) {
            (true, _) => "colours".into(),
            (_, true) => "palette indices".into(),
            _ => "grey values".into(),
        };
        legend.description.extend(self.void.iter().map(|void| format!("; unknown {}", void.as_written())));
        legend
    }
}
