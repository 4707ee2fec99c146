//! Which mask values are foreground, background and void: decided once for a whole set.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use super::mask_file::{Kind, MaskFile};
use super::{BACKGROUND, FOREGROUND, Mask, VOID};
use crate::error::ensure;
use crate::parallel::try_map;
use crate::{Error, Result};

/// The mask values that are foreground.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// The one value besides 0. A set with more is refused.
    #[default]
    Auto,
    /// Every value but 0.
    Nonzero,
    /// These values.
    Values(Vec<u16>),
}

impl FromStr for Class {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if text == "nonzero" {
            return Ok(Self::Nonzero);
        }
        let values: std::result::Result<_, _> = text.split(',').map(|value| value.trim().parse()).collect();
        values
            .map(Self::Values)
            .map_err(|_| "expected `nonzero`, or values from 0 to 65535 such as `1` or `1,2`".into())
    }
}

/// The mask value that is left out of training and of every metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Void {
    /// Index 255 of a class palette, unless the set holds nothing but 0 and 255.
    #[default]
    Auto,
    /// No value.
    None,
    /// This value.
    Value(u16),
}

impl FromStr for Void {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if text == "none" {
            return Ok(Self::None);
        }
        text.parse().map(Self::Value).map_err(|_| "expected `none` or a value from 0 to 65535".into())
    }
}

/// How to read a set of mask files.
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
    labels: Vec<u8>,
    reading: Reading,
    has_foreground: bool,
}

/// How the files of one set are turned into values.
#[derive(Clone, Copy, Default)]
struct Reading {
    /// The value of a 1-bit file's "on".
    bit: u16,
    /// Whether a palette of greys is read by its greys.
    by_shade: bool,
    /// For trimaps, the value of a layer's clear pixels.
    unpainted: Option<u16>,
}

impl Reading {
    fn open(self, path: &Path) -> Result<MaskFile> {
        let mut file = MaskFile::open_with(path, self.unpainted)?;
        if self.by_shade {
            file.resolve_shades();
        }
        if file.kind == Kind::Bit {
            file.values.iter_mut().for_each(|value| *value *= self.bit);
        }
        Ok(file)
    }
}

impl Legend {
    /// Reads one mask of the set.
    pub fn read(&self, path: &Path) -> Result<Mask> {
        let file = self.reading.open(path)?;
        Ok(Mask::from_labels(file.width, file.values.iter().map(|&value| self.labels[usize::from(value)]).collect()))
    }

    pub(super) fn has_foreground(&self) -> bool {
        self.has_foreground
    }
}

/// The values in the files of one set.
pub(super) struct Survey {
    pub kinds: Vec<Kind>,
    distinct: Vec<BTreeSet<u16>>,
    pub found: BTreeSet<u16>,
    reading: Reading,
}

type Contents = (Kind, BTreeSet<u16>);

impl Survey {
    /// `bit` decides from the files what a 1-bit file's "on" is.
    fn new(paths: &[&Path], reading: Reading, bit: impl Fn(&[Contents]) -> u16) -> Result<Self> {
        let mut files =
            try_map(paths, |path| Reading { bit: 1, ..reading }.open(path).map(|file| (file.kind, file.distinct())))?;
        let bit = bit(&files);
        for (_, values) in files.iter_mut().filter(|(kind, _)| *kind == Kind::Bit) {
            *values = values.iter().map(|value| value * bit).collect();
        }
        let (kinds, distinct): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        Ok(Self {
            kinds,
            found: distinct.iter().flatten().copied().collect(),
            distinct,
            reading: Reading { bit, ..reading },
        })
    }

    /// Trimaps are pictures in shades of grey, however they are stored, unless their values are named as numbers of classes.
    pub fn of_trimaps(paths: &[&Path], is_indexed: bool, unknown: Option<u16>) -> Result<Self> {
        Self::new(paths, Reading { bit: 1, by_shade: !is_indexed, unpainted: unknown.or(Some(128)) }, |_| {
            if is_indexed { 1 } else { 255 }
        })
    }

    /// The legend that gives each value a label.
    pub fn legend(&self, labels: Vec<u8>) -> Legend {
        let has_foreground = self.found.iter().any(|&value| labels[usize::from(value)] == FOREGROUND);
        Legend { labels, reading: self.reading, has_foreground }
    }
}

impl Coding {
    pub(super) fn survey(&self, paths: &[&Path]) -> Result<Survey> {
        Survey::new(paths, Reading::default(), |files| self.bit_value(files))
    }

    /// Looks through the masks of one set, and decides what their values stand for.
    pub fn legend(&self, paths: &[&Path]) -> Result<Legend> {
        let survey = self.survey(paths)?;
        let Survey { kinds, distinct, found, .. } = &survey;
        let void = self.void_value(kinds, found);
        let is_class = |value: &u16| *value != 0 && Some(*value) != void;
        let classes: Vec<u16> = found.iter().copied().filter(is_class).collect();

        let foreground = match &self.class {
            Class::Values(values) => {
                for value in values {
                    ensure!(found.contains(value), "--class {value} occurs in no mask; the values are {}", list(found));
                    ensure!(Some(*value) != void, "{value} cannot be both --class and --void");
                }
                values.clone()
            }
            Class::Auto if classes.len() > 1 => {
                let culprit = distinct.iter().position(|values| values.contains(&classes[1])).unwrap_or(0);
                let cause = format!(
                    "the masks hold the values {}; name the foreground, as in `--class {}` or `--class nonzero`",
                    list(found),
                    classes[0]
                );
                return Err(Error::file(paths[culprit], cause));
            }
            Class::Auto | Class::Nonzero => classes,
        };
        let mut table = vec![BACKGROUND; 1 << 16];
        foreground.iter().for_each(|&value| table[usize::from(value)] = FOREGROUND);
        void.iter().for_each(|&value| table[usize::from(value)] = VOID);
        Ok(survey.legend(table))
    }

    /// An optimiser stores some files of a 0/255 set in one bit. There, and under `--class 255`, their "on" is 255.
    fn bit_value(&self, files: &[Contents]) -> u16 {
        let others: BTreeSet<u16> =
            files.iter().filter(|file| file.0 != Kind::Bit).flat_map(|file| file.1.iter().copied()).collect();
        let wants_255 = others.contains(&255) || self.class == Class::Values(vec![255]);
        if wants_255 && is_binary(&others) && self.void != Void::Value(255) { 255 } else { 1 }
    }

    fn void_value(&self, kinds: &[Kind], found: &BTreeSet<u16>) -> Option<u16> {
        match self.void {
            Void::Value(value) => Some(value),
            Void::None => None,
            Void::Auto => {
                let is_wanted = matches!(&self.class, Class::Values(values) if values.contains(&255));
                let has_palette = kinds.contains(&Kind::Palette);
                (has_palette && !is_binary(found) && !is_wanted).then_some(255)
            }
        }
    }
}

fn is_binary(values: &BTreeSet<u16>) -> bool {
    values.iter().all(|value| [0, 255].contains(value))
}

pub(super) fn list(values: &BTreeSet<u16>) -> String {
    const SHOWN: usize = 24;
    let shown = values.iter().take(SHOWN).map(u16::to_string).collect::<Vec<_>>().join(", ");
    if values.len() > SHOWN { format!("{shown} and {} more", values.len() - SHOWN) } else { shown }
}
