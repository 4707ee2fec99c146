//! Which mask values are foreground, background and void: decided once for a whole set.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use rayon::prelude::*;

use super::mask_file::{Kind, MaskFile};
use super::{BACKGROUND, FOREGROUND, Mask, VOID};
use crate::error::ensure;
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

impl Coding {
    /// Reads the masks of one set.
    pub fn read(&self, paths: &[&Path]) -> Result<Vec<Mask>> {
        let files: Vec<_> = paths.par_iter().map(|path| MaskFile::open(path)).collect();
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        self.align_bit_files(&mut files);
        let distinct: Vec<_> = files.par_iter().map(MaskFile::distinct).collect();
        let found: BTreeSet<u16> = distinct.iter().flatten().copied().collect();
        let void = self.void_value(&files, &found);
        let is_class = |value: &u16| *value != 0 && Some(*value) != void;
        let classes: Vec<u16> = found.iter().copied().filter(is_class).collect();

        let foreground = match &self.class {
            Class::Values(values) => {
                for value in values {
                    ensure!(
                        found.contains(value),
                        "--class {value} occurs in no mask; the values are {}",
                        list(&found)
                    );
                    ensure!(Some(*value) != void, "{value} cannot be both --class and --void");
                }
                values.clone()
            }
            Class::Auto if classes.len() > 1 => {
                let culprit = distinct.iter().position(|values| values.contains(&classes[1])).unwrap_or(0);
                let cause = format!(
                    "the masks hold the values {}; name the foreground, as in `--class {}` or `--class nonzero`",
                    list(&found),
                    classes[0]
                );
                return Err(Error::file(paths[culprit], cause));
            }
            Class::Auto | Class::Nonzero => classes,
        };
        let mut table = vec![BACKGROUND; 1 << 16];
        foreground.iter().for_each(|&value| table[usize::from(value)] = FOREGROUND);
        void.iter().for_each(|&value| table[usize::from(value)] = VOID);
        let label = |file: MaskFile| {
            Mask::from_labels(file.width, file.values.iter().map(|&value| table[usize::from(value)]).collect())
        };
        Ok(files.into_par_iter().map(label).collect())
    }

    /// An optimiser stores some files of a 0/255 set in one bit. There, and under `--class 255`, their "on" is 255.
    fn align_bit_files(&self, files: &mut [MaskFile]) {
        let others: BTreeSet<u16> =
            files.iter().filter(|file| file.kind != Kind::Bit).flat_map(MaskFile::distinct).collect();
        let wants_255 = others.contains(&255) || self.class == Class::Values(vec![255]);
        if wants_255 && is_binary(&others) && self.void != Void::Value(255) {
            for file in files.iter_mut().filter(|file| file.kind == Kind::Bit) {
                file.values.iter_mut().for_each(|value| *value *= 255);
            }
        }
    }

    fn void_value(&self, files: &[MaskFile], found: &BTreeSet<u16>) -> Option<u16> {
        match self.void {
            Void::Value(value) => Some(value),
            Void::None => None,
            Void::Auto => {
                let is_wanted = matches!(&self.class, Class::Values(values) if values.contains(&255));
                let has_palette = files.iter().any(|file| file.kind == Kind::Palette);
                (has_palette && !is_binary(found) && !is_wanted).then_some(255)
            }
        }
    }
}

fn is_binary(values: &BTreeSet<u16>) -> bool {
    values.iter().all(|value| [0, 255].contains(value))
}

fn list(values: &BTreeSet<u16>) -> String {
    const SHOWN: usize = 24;
    let shown = values.iter().take(SHOWN).map(u16::to_string).collect::<Vec<_>>().join(", ");
    if values.len() > SHOWN { format!("{shown} and {} more", values.len() - SHOWN) } else { shown }
}
