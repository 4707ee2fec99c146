//! What the mask files of one set hold, and how each is turned into values.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::softness::EdgeCounts;
use super::{Kind, Layers, MaskFile};
use crate::io::Entry;
use crate::io::images::{Colour, grey, is_grey};
use crate::parallel::try_map;
use crate::{Error, Result};

/// How the files of one set are turned into values.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReadOptions {
    /// The value of a 1-bit file's "on".
    pub bit: u16,
    /// Whether a palette of greys is read by its greys.
    pub by_shade: bool,
    pub layers: Layers,
    /// The white of a set with soft edges. Each value becomes that or 0, whichever is nearer.
    pub white: Option<u16>,
}

/// White or 0, whichever is nearer.
fn hardened(value: u16, white: u16) -> u16 {
    if value > white / 2 { white } else { 0 }
}

impl ReadOptions {
    pub fn open(self, entry: &Entry) -> Result<MaskFile> {
        let mut file = MaskFile::open(entry, self.layers)?;
        if self.by_shade {
            file.resolve_shades();
        }
        if file.kind == Kind::Bit {
            file.values.iter_mut().for_each(|value| *value *= self.bit);
        } else if let Some(white) = self.white.filter(|_| file.kind == Kind::Grey) {
            file.values.iter_mut().for_each(|value| *value = hardened(*value, white));
        }
        Ok(file)
    }
}

/// What one file holds.
pub(crate) struct MaskSummary {
    pub entry: Entry,
    pub kind: Kind,
    pub is_lossy: bool,
    pub paint: Option<Colour>,
    is_cut_out: bool,
    has_gaps: bool,
    /// Each value, with the colour in which it is shown.
    pub values: BTreeMap<u16, Option<Colour>>,
}

pub(crate) struct Survey {
    pub files: Vec<MaskSummary>,
    pub reading: ReadOptions,
    /// The files that cannot be read. They have no say in the coding.
    pub failures: Vec<(Entry, Error)>,
}

impl Survey {
    /// Reads every file, with a 1-bit file's "on" as 1 until [`Survey::set_bit`] is called.
    pub fn new(entries: &[&Entry], reading: ReadOptions) -> Self {
        let reading = ReadOptions { bit: 1, ..reading };
        let contents = |&entry: &&Entry| {
            let file = reading.open(entry)?;
            let values = file.distinct().into_iter().map(|value| (value, file.colour(value))).collect();
            Ok(MaskSummary {
                entry: entry.clone(),
                kind: file.kind,
                is_lossy: file.is_lossy,
                paint: file.paint,
                is_cut_out: file.is_cut_out,
                has_gaps: !file.gaps.is_empty(),
                values,
            })
        };
        let mut survey = Self { files: Vec::new(), reading, failures: Vec::new() };
        for (&entry, read) in entries.iter().zip(entries.par_iter().map(contents).collect::<Vec<_>>()) {
            read.map(|file| survey.files.push(file))
                .unwrap_or_else(|error| survey.failures.push((entry.clone(), error)));
        }
        let paint = survey.files.iter().find_map(|file| file.paint);
        let is_plain = |file: &MaskSummary| file.paint.is_none() && file.values.len() == 1;
        let has_plain =
            survey.files.iter().any(is_plain) && survey.files.iter().all(|file| is_plain(file) || file.paint.is_some());
        let are_cut_out = survey.files.iter().any(|file| file.is_cut_out);
        let layers = Layers { paint: paint.filter(|_| has_plain), are_cut_out, ..reading.layers };
        let is_new =
            (layers.paint.is_some() || are_cut_out) && reading.layers.paint.is_none() && !reading.layers.are_cut_out;
        if is_new { Self::new(entries, ReadOptions { layers, ..reading }) } else { survey }
    }

    /// The set as it is read by its shades, if it has palettes that may be nothing but an optimiser's choice of greys.
    pub fn by_shade(&self) -> Option<Self> {
        let palettes = || self.files.iter().filter(|file| file.kind == Kind::Palette);
        let is_shade = |colour: &Option<Colour>| colour.is_some_and(is_grey);
        let are_shades =
            palettes().all(|file| file.values.values().all(is_shade)) && palettes().any(|file| file.values.len() > 4);
        let entries: Vec<&Entry> = self.files.iter().map(|file| &file.entry).collect();
        are_shades.then(|| Self::new(&entries, ReadOptions { by_shade: true, ..self.reading }))
    }

    pub fn has_gaps(&self) -> bool {
        self.files.iter().any(|file| file.has_gaps)
    }

    /// The set as it is read if its pixels without data count by their values.
    pub fn without_gaps(&self) -> Self {
        let entries: Vec<&Entry> = self.files.iter().map(|file| &file.entry).collect();
        let layers = Layers { has_no_gaps: true, ..self.reading.layers };
        let mut survey = Self::new(&entries, ReadOptions { layers, ..self.reading });
        survey.set_bit(self.reading.bit);
        survey
    }

    /// Whether colours, and not values, tell the classes apart.
    pub fn is_in_colour(&self) -> bool {
        let painted = self.files.iter().filter(|file| file.paint.is_some());
        let paints: BTreeSet<Colour> = painted.filter_map(|file| *file.values.values().next_back()?).collect();
        let has_others = self.files.iter().any(|file| file.paint.is_none() && file.values.len() > 2);
        self.has(Kind::Colour) || paints.len() > 1 || (paints.len() == 1 && has_others)
    }

    /// The values in some of the files.
    pub fn values_of(&self, is_wanted: impl Fn(Kind) -> bool) -> BTreeSet<u16> {
        self.files.iter().filter(|file| is_wanted(file.kind)).flat_map(|file| file.values.keys().copied()).collect()
    }

    pub fn found(&self) -> BTreeSet<u16> {
        self.values_of(|kind| kind != Kind::Colour)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.files.iter().any(|file| file.kind == kind)
    }

    pub fn set_bit(&mut self, bit: u16) {
        self.reading.bit = bit;
        for file in self.files.iter_mut().filter(|file| file.kind == Kind::Bit) {
            file.values = file.values.iter().map(|(&value, &colour)| (value.min(1) * bit, colour)).collect();
        }
    }

    /// The value of white, if the set is black and white with soft outlines or the noise of compression.
    pub fn soft_white(&self) -> Result<Option<u16>> {
        if self.has(Kind::Palette) || !EdgeCounts::is_worth_measuring(&self.values_of(|kind| kind == Kind::Grey)) {
            return Ok(None);
        }
        let greys: Vec<&MaskSummary> = self.files.iter().filter(|file| file.kind == Kind::Grey).collect();
        let reliefs = try_map(&greys, |file| self.reading.open(&file.entry).map(|file| EdgeCounts::of(&file)))?;
        let edges = reliefs.into_iter().fold(EdgeCounts::default(), EdgeCounts::add);
        Ok(edges.white(greys.iter().any(|file| file.is_lossy)))
    }

    /// Thresholds every file at half of `white` from now on.
    pub fn harden(&mut self, white: u16) -> Result<()> {
        for file in self.files.iter().filter(|file| file.kind == Kind::Grey && !file.is_lossy) {
            let last = file.values.keys().next_back().copied().unwrap_or(0);
            if (1..=white / 2).contains(&last) && (file.values.len() <= 2 || (white > 255 && last <= 255)) {
                let cause =
                    format!("its values end at {last}, but other masks have soft edges up to {white}; save all alike");
                return Err(file.entry.error(cause));
            }
        }
        self.reading.white = Some(white);
        for file in self.files.iter_mut().filter(|file| file.kind == Kind::Grey) {
            let hard = file.values.keys().map(|&value| hardened(value, white));
            let paint = file.paint.filter(|&paint| paint != [0; 3]);
            let colour = |value: u16| paint.filter(|_| value > 0).or(grey(value));
            file.values = hard.map(|value| (value, colour(value))).collect();
        }
        self.set_bit(white);
        Ok(())
    }

    /// Refuses a lossy file that has not been thresholded, and whose values are no longer those that were drawn.
    pub fn refuse_lossy(&self) -> Result<()> {
        let cause = "is a JPEG or other lossy file that is not black and white, so compression has altered its \
                     labels; if it is a mask and not a photograph, export it again as a PNG";
        let altered = self.files.iter().find(|file| file.is_lossy && file.values.len() > 2);
        altered.map_or(Ok(()), |file| Err(file.entry.error(cause)))
    }
}
