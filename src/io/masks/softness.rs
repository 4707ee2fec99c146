//! Telling soft edges and compression noise from classes.
//!
//! The values between black and white lie on slopes if they are an outline's, and on plateaus if they are classes.

use std::collections::BTreeMap;

use super::MaskFile;

/// White is at least this bright. Values that all lie below it are the numbers of classes.
const MIN_WHITE: u16 = 64;
/// With this many values, those next to black and white are noise even where they are flat.
const MANY_VALUES: usize = 16;
/// A value with this many flat pixels, and a quarter of its own, is a class.
const MIN_PLATEAU: u64 = 4;
/// In a lossy file, neighbours this far apart are still flat.
const LOSSY_FLATNESS: u16 = 6;

/// Where the pixels of one value lie.
#[derive(Clone, Copy, Default)]
struct Placement {
    pixels: u64,
    /// Those whose eight neighbours all have the same value.
    flat: u64,
    /// Those with a brighter neighbour.
    rising: u64,
}

/// The lie of each value of some files.
#[derive(Default)]
pub(crate) struct EdgeCounts(BTreeMap<u16, Placement>);

impl EdgeCounts {
    pub fn of(file: &MaskFile) -> Self {
        let count = usize::from(file.values.iter().copied().max().unwrap_or(0)) + 1;
        let (rows, mut lies) = (file.values.chunks(file.width).collect::<Vec<_>>(), vec![Placement::default(); count]);
        for (y, row) in rows.iter().enumerate() {
            let around = &rows[y.saturating_sub(1)..rows.len().min(y + 2)];
            for (x, &value) in row.iter().enumerate() {
                let lie = &mut lies[usize::from(value)];
                lie.pixels += 1;
                if value > 0 {
                    let neighbours = around.iter().flat_map(|row| &row[x.saturating_sub(1)..row.len().min(x + 2)]);
                    let [low, high] = neighbours.fold([value; 2], |[low, high], &at| [low.min(at), high.max(at)]);
                    lie.flat += u64::from(high - low <= if file.is_lossy { LOSSY_FLATNESS } else { 0 });
                    lie.rising += u64::from(high > value);
                }
            }
        }
        Self((0..=u16::MAX).zip(lies).filter(|(_, lie)| lie.pixels > 0).collect())
    }

    pub fn add(mut self, other: Self) -> Self {
        for (value, lie) in other.0 {
            let sum = self.0.entry(value).or_default();
            *sum = Placement {
                pixels: sum.pixels + lie.pixels,
                flat: sum.flat + lie.flat,
                rising: sum.rising + lie.rising,
            };
        }
        self
    }

    /// Whether a set with these values could be soft at all.
    pub fn is_worth_measuring(found: &std::collections::BTreeSet<u16>) -> bool {
        found.len() > 2 && found.last().is_some_and(|&last| last >= MIN_WHITE)
    }

    /// The value of white, if the set is black and white with soft outlines.
    pub fn white(&self, is_lossy: bool) -> Option<u16> {
        let is_plateau = |lie: &Placement| lie.flat >= MIN_PLATEAU && 4 * lie.flat >= lie.pixels;
        let brightest = *self.0.last_key_value()?.0;
        let full = if brightest > 255 { u16::MAX } else { 255 };
        // Ringing overshoots a white that is less than full, and thin lines may never reach it.
        let plateaus = self.0.iter().filter(|(value, lie)| **value > brightest / 4 * 3 && is_plateau(lie));
        let white = match plateaus.max_by_key(|(_, lie)| lie.pixels) {
            Some((&plateau, _)) if brightest < full - full / 16 => plateau,
            _ if brightest > full / 2 => full,
            _ => return None,
        };
        let (is_noisy, within) =
            (is_lossy || self.0.len() >= MANY_VALUES, |margin: u16| self.0.range(margin + 1..white - margin));
        // Compression leaves flat blocks a few levels off, and ringing on both sides of an outline.
        let (drift, ringing) = match (is_lossy, is_noisy) {
            (true, _) => (white / 16, white / 8),
            (_, true) => (3, white / 16),
            _ => (0, 0),
        };
        let [pixels, rising] =
            within(ringing).fold([0; 2], |sums, (_, lie)| [sums[0] + lie.pixels, sums[1] + lie.rising]);
        let rings = is_lossy
            || [1..ringing + 1, white - ringing..white]
                .into_iter()
                .all(|side| self.0.range(side).filter(|(_, lie)| 2 * lie.rising > lie.pixels).count() >= 3);
        let all: u64 = self.0.values().map(|lie| lie.pixels).sum();
        // Ringing has as many crests as slopes. Most of a photograph lies between black and white.
        let is_outline = (rings && 20 * pixels <= all) || is_lossy || (pixels > 0 && 5 * rising >= 3 * pixels);
        (is_outline && !within(drift).any(|(_, lie)| is_plateau(lie)) && 3 * pixels <= 2 * all).then_some(white)
    }
}
