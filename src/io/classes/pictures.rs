//! The classes in masks or scribbles that are stored as images.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::instances::refuse_instances;
use super::names::{Zero, name_codes};
use super::{ClassChoice, Found};
use crate::data::{BACKGROUND, Code, VOID};
use crate::io::images::{Colour, grey, is_grey};
use crate::io::masks::{Kind, Legend, MaskSummary, ReadOptions, Survey, refuse_shuffled_palettes};
use crate::io::{Coding, Entry, Void};
use crate::{Error, Result};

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

fn grey_code(value: u16) -> Code {
    Code { value: Some(value), colour: grey(value), ..Code::default() }
}

/// The void of files that are to be matched with some known codes, if those settle it.
pub fn void_beside<'a>(known: impl Iterator<Item = &'a Code>, survey: &Survey) -> Void {
    let values: BTreeSet<u16> = known.filter_map(|code| code.value).collect();
    match values.range(1..=MAX_FIRST_NUMBER).next() {
        _ if values.contains(&255) => Void::None,
        Some(_) if !survey.is_in_colour() && survey.found().contains(&255) => Void::Value(255),
        _ => Void::Auto,
    }
}

/// The void of masks where the user names none: 255, if the other values are the numbers of classes.
fn usual_void(survey: &Survey) -> Option<Code> {
    let values = survey.found();
    let are_numbers = survey.has(Kind::Palette) || values.range(1..=MAX_FIRST_NUMBER).next().is_some();
    let is_void = are_numbers && values.range(1..255).next().is_some() && values.last() == Some(&255);
    is_void.then(|| Code { value: Some(255), ..Code::default() })
}

/// The same for scribbles: what they are drawn on, which is what most of their first file holds.
fn canvas_of(survey: &Survey, root: &Path) -> Result<Option<Code>> {
    let file = survey.reading.open(&survey.files[0].entry)?;
    let mut counts = vec![0usize; 1 << 16];
    file.values.iter().for_each(|&value| counts[usize::from(value)] += 1);
    let commonest = (0..=u16::MAX).find(|&value| 2 * counts[usize::from(value)] > file.values.len());
    let is = |shade: u16| {
        commonest.is_some_and(|value| {
            if file.kind == Kind::Colour { file.colour(value) == grey(shade) } else { value == shade }
        })
    };
    match usual_void(survey) {
        _ if is(255) => Ok(Some(grey_code(255))),
        Some(_) if is(0) => {
            Err(Error::file(root, "either 0 or 255 may be what is not drawn on; add `unknown=0` or `unknown=255`"))
        }
        None if !survey.has_gaps() => Ok(Some(grey_code(0))),
        void => Ok(void),
    }
}

impl ClassPictures {
    /// `zero` is [`Zero::Undrawn`] for any scribbles.
    pub fn new(survey: Survey, root: &Path, choice: &ClassChoice, void: Void, zero: Zero) -> Result<Self> {
        let (mut survey, by_colour) = Self::settle_reading(survey, choice, void)?;
        survey.refuse_lossy()?;
        let is_unlisted = |code: &Code| !names_value(choice, |value| Some(value) == code.value);
        let void = match void {
            Void::Value(value) => Some(grey_code(value)),
            Void::Colour(colour) => Some(Code { colour: Some(colour), ..Code::default() }),
            Void::Auto if zero == Zero::Undrawn => canvas_of(&survey, root)?.filter(is_unlisted),
            Void::Auto => usual_void(&survey).filter(is_unlisted),
            Void::None => None,
        };
        let zero =
            if zero == Zero::Undrawn && !void.as_ref().is_some_and(Code::is_blank) { Zero::Unknown } else { zero };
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
        let mut codes: Vec<&mut Code> = pictures.found.iter_mut().map(|found| &mut found.code).collect();
        pictures.notes.extend(name_codes(&mut codes, root, zero)?);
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

    /// How to read the files, given a label for each of [`ClassPictures::found`].
    pub fn legend(&self, found_labels: impl Iterator<Item = u8>) -> Legend {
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
        for (Found { code, .. }, label) in self.found.iter().zip(found_labels) {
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
