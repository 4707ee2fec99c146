//! Which mask values are foreground, background and void: decided once for a whole set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::palette::{refuse_doubtful_palettes, refuse_shuffled_palettes};
use super::survey::MaskSummary;
use super::{Class, Kind, ReadOptions, Survey, Void};
use crate::Result;
use crate::data::{BACKGROUND, FOREGROUND, Mask, VOID, hex};
use crate::error::{ensure, list};
use crate::io::Entry;
use crate::io::images::{Colour, grey};

/// How to read a set of mask files.
///
/// ```
/// use holseg::data::{Coding, FOREGROUND};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = &folder.path().join("mask.png");
/// image::GrayImage::from_raw(4, 1, vec![0, 7, 7, 12]).unwrap().save(path).unwrap();
/// assert!(Coding::default().legend(&[path]).is_err(), "two classes, and neither is named");
///
/// let coding = Coding { class: "7".parse().unwrap(), ..Coding::default() };
/// assert_eq!(coding.legend(&[path])?.read(path)?.count(FOREGROUND), 2);
/// # Ok::<(), holseg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Coding {
    /// The foreground values.
    pub class: Class,
    /// The void value.
    pub void: Void,
}

/// What each value in the masks of one set stands for.
#[derive(Default)]
pub struct Legend {
    /// The label of each value.
    labels: Vec<u8>,
    /// Where the set is read by colour, the label of each. Only void is then taken from `labels`.
    colours: Option<BTreeMap<Colour, u8>>,
    reading: ReadOptions,
    pub(crate) has_foreground: bool,
    has_background: bool,
    /// What was decided, in words.
    pub(crate) description: String,
    /// What was done that the user did not ask for.
    pub(crate) note: Option<String>,
}

impl Legend {
    /// The legend that gives each value a label.
    pub(crate) fn of_values(survey: &Survey, labels: Vec<u8>) -> Self {
        let found = survey.found();
        let with = |label: u8| found.iter().filter(|&&value| labels[usize::from(value)] == label).collect::<Vec<_>>();
        let kind = if survey.has(Kind::Palette) { "palette indices" } else { "grey values" };
        let note = survey.reading.white.map(|white| {
            let cause = if survey.files.iter().any(|file| file.is_lossy) { "are lossy" } else { "have soft edges" };
            format!("the masks {cause}, so they are thresholded at half: values above {} are white", white / 2)
        });
        Self {
            description: describe(kind, |label| list(with(label))),
            has_foreground: !with(FOREGROUND).is_empty(),
            has_background: !with(BACKGROUND).is_empty(),
            labels,
            colours: None,
            reading: survey.reading,
            note,
        }
    }

    /// The legend of several classes, by value or else by colour.
    pub(crate) fn of_classes(survey: &Survey, labels: Vec<u8>, colours: Option<BTreeMap<Colour, u8>>) -> Self {
        Self { colours, ..Self::of_values(survey, labels) }
    }

    /// Reads one mask of the set.
    pub fn read(&self, path: &Path) -> Result<Mask> {
        self.read_entry(&Entry::of_file(path))
    }

    pub(crate) fn read_entry(&self, entry: &Entry) -> Result<Mask> {
        let file = self.reading.open(entry)?;
        let by_colour = self.colours.as_ref().map(|colours| {
            let label = |value: u16| match self.labels[usize::from(value)] {
                VOID if file.kind != Kind::Colour => VOID,
                _ => file.colour(value).and_then(|colour| colours.get(&colour).copied()).unwrap_or(BACKGROUND),
            };
            (0..=file.values.iter().copied().max().unwrap_or(0)).map(label).collect::<Vec<_>>()
        });
        let labels = by_colour.as_ref().unwrap_or(&self.labels);
        let mut labels: Vec<u8> = file.values.iter().map(|&value| labels[usize::from(value)]).collect();
        labels.iter_mut().zip(&file.gaps).filter(|(_, gap)| **gap == VOID).for_each(|(label, _)| *label = VOID);
        Ok(Mask::from_labels(file.width, labels))
    }
}

fn describe(kind: &str, with: impl Fn(u8) -> String) -> String {
    let meanings = [(FOREGROUND, "foreground"), (BACKGROUND, "background"), (VOID, "unknown")];
    let parts = meanings.map(|(label, meaning)| (with(label), meaning)).into_iter().filter(|part| !part.0.is_empty());
    format!("{kind}: {}", parts.map(|(values, meaning)| format!("{meaning} {values}")).collect::<Vec<_>>().join("; "))
}

impl Coding {
    /// Looks through the masks of one set, and decides what their values stand for.
    pub fn legend(&self, paths: &[&Path]) -> Result<Legend> {
        let entries: Vec<Entry> = paths.iter().map(|path| Entry::of_file(path)).collect();
        let mut survey = Survey::new(&entries.iter().collect::<Vec<_>>(), ReadOptions::default());
        if survey.failures.is_empty() { self.decide(&mut survey) } else { Err(survey.failures.remove(0).1) }
    }

    /// Pixels without data are void. But GIS programs often declare a mask's background to be no data, or the user
    /// asks for the very value that is declared so.
    pub(crate) fn decide(&self, survey: &mut Survey) -> Result<Legend> {
        if !survey.has_gaps() {
            return self.decide_values(survey);
        }
        let found = survey.found();
        let is_asked_for =
            matches!(&self.class, Class::Values(values) if values.iter().any(|value| !found.contains(value)));
        if self.void != Void::None && !is_asked_for {
            let legend = self.decide_values(survey)?;
            if legend.has_background {
                return Ok(legend);
            }
        }
        *survey = survey.without_gaps();
        let legend = self.decide_values(survey)?;
        let note = "the masks have no background but the pixels that they mark as no data, so those are not void";
        let is_unasked = self.void != Void::None && !is_asked_for;
        Ok(Legend { note: legend.note.or(is_unasked.then(|| note.into())), ..legend })
    }

    fn decide_values(&self, survey: &mut Survey) -> Result<Legend> {
        if let Some(shades) = survey.by_shade()
            && shades.soft_white()?.is_some_and(|white| self.allows_threshold(&shades, white))
        {
            *survey = shades;
        }
        survey.set_bit(self.bit_value(survey));
        if let Some(white) = survey.soft_white()?.filter(|&white| self.allows_threshold(survey, white)) {
            survey.harden(white)?;
        }
        survey.refuse_lossy()?;
        let void = self.void_value(survey);
        let mut labels = vec![BACKGROUND; 1 << 16];
        void.iter().for_each(|&value| labels[usize::from(value)] = VOID);
        if survey.is_in_colour() || matches!((&self.class, self.void), (Class::Colours(_), _) | (_, Void::Colour(_))) {
            return self.by_colour(survey, void, labels);
        }
        let found = survey.found();
        let classes: Vec<u16> = found.iter().copied().filter(|&value| value != 0 && Some(value) != void).collect();
        let foreground = match &self.class {
            Class::Values(values) => {
                for value in values {
                    ensure!(
                        found.contains(value),
                        "`class={value}` occurs in no mask; the values are {}",
                        list(&found)
                    );
                    ensure!(Some(*value) != void, "{value} cannot be both the option `class` and the option `void`");
                }
                values.clone()
            }
            Class::Auto if classes.len() > 1 => {
                let (values, first) = (list(&found), classes[0]);
                let cause = format!(
                    "the masks hold the values {values}; add `classes=all` to take each as a class, or \
                     name the foreground, as in `class={first}` or `class=nonzero`"
                );
                return Err(first_with(survey, |file| file.values.contains_key(&classes[1])).error(cause));
            }
            _ => classes,
        };
        if self.class == Class::Auto {
            refuse_shuffled_palettes(survey)?;
            refuse_doubtful_palettes(survey, self.void == Void::Auto && void.is_some())?;
        }
        foreground.iter().for_each(|&value| labels[usize::from(value)] = FOREGROUND);
        Ok(Legend::of_values(survey, labels))
    }

    fn by_colour(&self, survey: &Survey, void: Option<u16>, labels: Vec<u8>) -> Result<Legend> {
        let shown = |file: &MaskSummary| -> Vec<Colour> {
            let known = file.values.iter().filter(|(value, _)| file.kind == Kind::Colour || Some(**value) != void);
            known.filter_map(|(_, colour)| *colour).collect()
        };
        let found: BTreeSet<Colour> = survey.files.iter().flat_map(shown).collect();
        let listed = list(found.iter().copied().map(hex));
        let void = match self.void {
            Void::Colour(colour) => Some(colour),
            Void::Value(value) => grey(value),
            Void::Auto | Void::None => None,
        };
        let classes: Vec<Colour> =
            found.iter().copied().filter(|&colour| colour != [0; 3] && Some(colour) != void).collect();
        let foreground = match &self.class {
            Class::Colours(colours) => colours.clone(),
            Class::Values(values) => {
                let greys: Vec<Colour> =
                    values.iter().copied().filter_map(grey).filter(|shade| found.contains(shade)).collect();
                ensure!(
                    greys.len() == values.len(),
                    "the masks are read by colour, and hold {listed}; name one, as in `class='{}'`",
                    hex(classes.first().copied().unwrap_or_default())
                );
                greys
            }
            Class::Auto if classes.len() > 1 => {
                let first = hex(classes[0]);
                let doubt = if classes.len() > 255 {
                    "; if they are photographs, the option `images` and the option `masks` are swapped"
                } else {
                    ""
                };
                let cause = format!(
                    "the masks hold the colours {listed}; add `classes=all` to take each as a class, or \
                     name the foreground, as in `class='{first}'`{doubt}"
                );
                return Err(first_with(survey, |file| shown(file).contains(&classes[1])).error(cause));
            }
            Class::Auto | Class::Nonzero => classes,
        };
        for &colour in &foreground {
            ensure!(found.contains(&colour), "`class='{}'` occurs in no mask; the colours are {listed}", hex(colour));
            ensure!(Some(colour) != void, "{} cannot be both the option `class` and the option `void`", hex(colour));
        }
        let mut colours: BTreeMap<Colour, u8> = found.iter().map(|&colour| (colour, BACKGROUND)).collect();
        colours.extend(foreground.iter().map(|&colour| (colour, FOREGROUND)).chain(void.map(|colour| (colour, VOID))));
        let with =
            |label: u8| colours.iter().filter(|entry| *entry.1 == label).map(|entry| hex(*entry.0)).collect::<Vec<_>>();
        let description = describe("colours", |label| list(with(label)));
        Ok(Legend {
            description,
            has_foreground: !foreground.is_empty(),
            has_background: colours.values().any(|&label| label == BACKGROUND),
            colours: Some(colours),
            ..Legend::of_values(survey, labels)
        })
    }

    /// A value between black and white that the user names is a class, and so are all under `nonzero` in a lossless
    /// set.
    fn allows_threshold(&self, survey: &Survey, white: u16) -> bool {
        let names_none = match &self.class {
            Class::Auto => true,
            Class::Nonzero => false,
            Class::Values(values) => values.iter().all(|value| [0, white].contains(value)),
            Class::Colours(colours) => colours.iter().all(|&colour| {
                [[0; 3], [255; 3]].contains(&colour) || survey.files.iter().any(|file| file.paint == Some(colour))
            }),
        };
        survey.files.iter().any(|file| file.is_lossy) || (names_none && matches!(self.void, Void::Auto | Void::None))
    }

    /// An optimiser stores some files of a 0/255 set in one bit. There, and under `class=255`, their "on" is 255.
    pub(crate) fn bit_value(&self, survey: &Survey) -> u16 {
        let others = survey.values_of(|kind| kind != Kind::Bit);
        let wants_255 = others.contains(&255) || self.class == Class::Values(vec![255]);
        if wants_255 && is_binary(&others) && self.void != Void::Value(255) { 255 } else { 1 }
    }

    fn void_value(&self, survey: &Survey) -> Option<u16> {
        match self.void {
            Void::Value(value) => Some(value),
            Void::None | Void::Colour(_) => None,
            Void::Auto => {
                let is_wanted = match &self.class {
                    Class::Values(values) => values.contains(&255),
                    Class::Colours(colours) => survey.files.iter().any(|file| {
                        file.kind != Kind::Colour
                            && file.values.get(&255).copied().flatten().is_some_and(|last| colours.contains(&last))
                    }),
                    Class::Auto | Class::Nonzero => false,
                };
                (survey.has(Kind::Palette) && !is_binary(&survey.found()) && !is_wanted).then_some(255)
            }
        }
    }
}

fn is_binary(values: &BTreeSet<u16>) -> bool {
    values.iter().all(|value| [0, 255].contains(value))
}

fn first_with(survey: &Survey, is_so: impl Fn(&MaskSummary) -> bool) -> &Entry {
    &survey.files.iter().find(|file| is_so(file)).unwrap_or(&survey.files[0]).entry
}
