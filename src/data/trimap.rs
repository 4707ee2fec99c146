//! Which values of a set of trimaps or scribbles are foreground, background and unknown.

use std::collections::BTreeSet;
use std::path::Path;

use super::mask_file::{Kind, Layers};
use super::survey::{Reading, Survey, list};
use super::{BACKGROUND, Class, Entry, FOREGROUND, Legend, VOID};
use crate::{Error, Result};

/// Values up to this are the numbers of classes, not shades of grey.
const LAST_CLASS: u16 = 31;

/// The values that the user has named.
pub(super) struct TrimapCoding<'a> {
    pub class: &'a Class,
    pub background: Option<u16>,
    pub unknown: Option<u16>,
}

/// Whether white and grey both lie on black and seldom touch each other, as the strokes of two brushes do.
fn are_strokes(survey: &Survey) -> bool {
    /// The most files that are looked at.
    const SAMPLE: usize = 16;
    let shade = |value: u16| usize::from(value > 0) + usize::from(value == 255);
    // The neighbouring pixels of each two shades: black, grey and white.
    let mut touching = [[0u64; 3]; 3];
    let with_grey: Vec<_> =
        survey.files.iter().filter(|file| file.values.keys().any(|&value| shade(value) == 1)).collect();
    let sample = with_grey.iter().step_by(with_grey.len().div_ceil(SAMPLE).max(1));
    for file in sample.filter_map(|file| survey.reading.open(&file.entry).ok()) {
        let across = file.values.chunks(file.width).flat_map(|row| row.iter().zip(&row[1..]));
        for (&a, &b) in across.chain(file.values.iter().zip(&file.values[file.width..])) {
            touching[shade(a.min(b))][shade(a.max(b))] += 1;
        }
    }
    // A few pixels are no evidence.
    4 * (touching[1][2] + 1) < touching[0][1].min(touching[0][2])
}

impl TrimapCoding<'_> {
    /// Trimaps are pictures in shades of grey, however they are stored, unless their values are named as numbers of
    /// classes.
    pub fn survey(&self, entries: &[&Entry]) -> Survey {
        let is_indexed = matches!(self.class, Class::Values(values) if values.iter().all(|&value| value <= LAST_CLASS));
        let layers = Layers { unpainted: self.unknown.or(Some(128)), ..Layers::default() };
        let mut survey = Survey::new(entries, Reading { by_shade: !is_indexed, layers, ..Reading::default() });
        // The value that a file declares to be no data may be that of the background, or one that the user names.
        let named = [self.background.or(self.unknown.is_none().then_some(0)), self.unknown];
        if survey.has_gaps()
            && survey.failures.is_empty()
            && named.iter().flatten().any(|value| !survey.found().contains(value))
        {
            let by_value = survey.without_gaps();
            survey = if by_value.found().len() > survey.found().len() { by_value } else { survey };
        }
        survey.set_bit(if is_indexed { 1 } else { 255 });
        survey
    }

    pub fn legend(&self, survey: &Survey, root: &Path) -> Result<Legend> {
        survey.refuse_lossy()?;
        let found = &survey.found();
        let refuse = |cause: &str| {
            let advice = "name all three, as in `--class 1 --background 2 --unknown 0`, \
                          with --foreground for --class if masks differ";
            Err(Error::file(root, format!("the trimaps hold the values {}, {cause}; {advice}", list(found))))
        };
        let named = [self.background, self.unknown];
        let foreground: BTreeSet<u16> = match self.class {
            Class::Auto => [255].into(),
            Class::Values(values) => values.iter().copied().collect(),
            Class::Colours(_) => return refuse("and are not read by colour"),
            Class::Nonzero => {
                found.iter().copied().filter(|&value| value != 0 && !named.contains(&Some(value))).collect()
            }
        };
        if named == [None; 2] {
            let between = || found.iter().filter(|value| ![0, 255].contains(value));
            let are_classes = between().next_back().is_some_and(|&last| last <= LAST_CLASS);
            let lacks_white = between().next().is_some() && found.last() != Some(&255);
            if foreground != [255].into() || are_classes || lacks_white || survey.has(Kind::Palette) {
                return refuse("which are not 0 for background, 255 for foreground and greys for unknown");
            }
            if let Some(grey) = between().next_back().filter(|_| are_strokes(survey)) {
                let cause = format!(
                    "the trimaps hold the values {}, but their grey does not lie between white and black, as a \
                     trimap's band does; for strokes on black, add `--background {grey} --unknown 0`, and if grey is \
                     unknown, `--background 0`",
                    list(found)
                );
                return Err(Error::file(root, cause));
            }
        }
        let is_twice = named.iter().flatten().any(|value| foreground.contains(value));
        if is_twice || (self.unknown.is_some() && self.unknown == self.background) {
            return refuse("but one value is given two meanings");
        }
        if let Some(value) = foreground.difference(found).next().filter(|_| *self.class != Class::Auto) {
            return refuse(&format!("so --class {value} occurs nowhere"));
        }
        if let Some(value) = self.background.filter(|value| !found.contains(value)) {
            return refuse(&format!("without --background {value}"));
        }
        let mut rest = found.iter().filter(|&&value| !foreground.contains(&value) && !named.contains(&Some(value)));
        let (background, others) = match named {
            [Some(_), Some(_)] if rest.clone().count() > 0 => {
                return refuse(&format!("of which {} has no meaning", rest.next().unwrap_or(&0)));
            }
            [None, Some(_)] if *self.class == Class::Auto && rest.count() > 1 => {
                return refuse("and --unknown alone does not tell them apart");
            }
            [None, Some(_)] => (None, BACKGROUND),
            [background, _] => (background.or(Some(0)), VOID),
        };
        let mut labels = vec![others; 1 << 16];
        background.iter().for_each(|&value| labels[usize::from(value)] = BACKGROUND);
        self.unknown.iter().for_each(|&value| labels[usize::from(value)] = VOID);
        foreground.iter().for_each(|&value| labels[usize::from(value)] = FOREGROUND);
        Ok(Legend::of_values(survey, labels))
    }
}
