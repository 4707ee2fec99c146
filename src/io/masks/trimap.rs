//! Which values of a set of trimaps or scribbles are foreground, background and unknown.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Class, Kind, Layers, Legend, ReadOptions, Survey};
use crate::data::{BACKGROUND, FOREGROUND, VOID};
use crate::error::list;
use crate::io::Entry;
use crate::{Error, Result};

/// Values up to this are the numbers of classes, not shades of grey.
const LAST_CLASS: u16 = 31;

/// The values that the user has named.
pub(crate) struct TrimapCoding<'a> {
    pub class: &'a Class,
    pub background: Option<u16>,
    pub unknown: Option<u16>,
}

/// If the files look like the strokes of two brushes: the grey one's value, and that of the ground, black or white.
///
/// A trimap's grey lies between black and white, and touches both. A stroke touches little but the ground.
fn strokes(survey: &Survey) -> Option<[u16; 2]> {
    /// The most files that are looked at.
    const SAMPLE: usize = 32;
    let sample = survey.files.iter().step_by(survey.files.len().div_ceil(SAMPLE).max(1));
    let files = || sample.clone().filter_map(|file| survey.reading.open(&file.entry).ok());
    let mut counts = [0u64; 256];
    files().flat_map(|file| file.values).for_each(|value| counts[usize::from(value.min(255))] += 1);
    // Any other grey is taken for a soft edge, and stepped over.
    let grey = (1..255).max_by_key(|&value| counts[usize::from(value)])?;
    let shade = |value: &u16| [0, grey, 255].iter().position(|shade| shade == value);
    let mut touching = [[0u64; 3]; 3];
    for file in files() {
        let values =
            ndarray::ArrayView2::from_shape((file.values.len() / file.width, file.width), &file.values).ok()?;
        for line in values.rows().into_iter().chain(values.columns()) {
            let shades: Vec<usize> = line.iter().filter_map(shade).collect();
            shades.windows(2).for_each(|pair| touching[pair[0].min(pair[1])][pair[0].max(pair[1])] += 1);
        }
    }
    let [[_, grey_black, white_black], [_, _, grey_white], _] = touching;
    // A few pixels are no evidence.
    let is_ground = |with_ground: u64, with_other: u64| 4 * (with_other + 1) < with_ground.min(white_black);
    let ground = is_ground(grey_black, grey_white).then_some(0).or(is_ground(grey_white, grey_black).then_some(255));
    Some([grey, ground?])
}

impl TrimapCoding<'_> {
    /// Trimaps are pictures in shades of grey, however they are stored, unless their values are named as numbers of
    /// classes.
    pub fn survey(&self, entries: &[&Entry]) -> Survey {
        let is_indexed = matches!(self.class, Class::Values(values) if values.iter().all(|&value| value <= LAST_CLASS));
        let layers = Layers { unpainted: self.unknown.or(Some(128)), ..Layers::default() };
        let mut survey = Survey::new(entries, ReadOptions { by_shade: !is_indexed, layers, ..ReadOptions::default() });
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
        let refuse_with = |cause: &str, first_advice: &str| {
            let advice = "name all three, as in `class=1, background=2, unknown=0`, \
                          with the option `foreground` for the option `class` if masks differ";
            Err(Error::file(
                root,
                format!("the trimaps hold the values {}, {cause}{first_advice} {advice}", list(found)),
            ))
        };
        let refuse = |cause: &str| refuse_with(cause, ";");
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
                let several = "; add `classes=all` if each is a class, or else";
                let several = if between().count() > 1 { several } else { ";" };
                return refuse_with(
                    "which are not 0 for background, 255 for foreground and greys for unknown",
                    several,
                );
            }
            if let Some([grey, ground]) = between().next().and_then(|_| strokes(survey)) {
                let flags = match (ground, found.len()) {
                    (0, 3) => format!("black, add `background={grey}, unknown=0`"),
                    (0, _) => format!("black, add `background={grey}`"),
                    _ => format!("white, name them, as in `class={grey}, background=0`"),
                };
                let cause = format!(
                    "the trimaps hold the values {}, but their grey does not lie between white and black, as a \
                     trimap's band does; for strokes on {flags}, and if grey is unknown, `background=0`",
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
            return refuse(&format!("so `class={value}` occurs nowhere"));
        }
        if let Some(value) = self.background.filter(|value| !found.contains(value)) {
            return refuse(&format!("without `background={value}`"));
        }
        let mut rest = found.iter().filter(|&&value| !foreground.contains(&value) && !named.contains(&Some(value)));
        let (background, others) = match named {
            [Some(_), Some(_)] if rest.clone().count() > 0 => {
                return refuse(&format!("of which {} has no meaning", rest.next().unwrap_or(&0)));
            }
            [None, Some(_)] if *self.class == Class::Auto && rest.count() > 1 => {
                return refuse("and the option `unknown` alone does not tell them apart");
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
