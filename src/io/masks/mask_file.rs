//! The values that a mask file holds, before any is called foreground.

use std::collections::{BTreeSet, HashMap};

use crate::data::{Depth, VOID};
use crate::io::Entry;
use crate::io::images::{Colour, Purpose, Raster, Samples, decode, grey, is_grey};
use crate::{Result, ensure};

/// More colours than this are those of a photograph, or the shades of a soft edge.
const FEW_COLOURS: usize = 8;

/// What a file's values stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// Grey levels, never rescaled.
    Grey,
    /// Off and on, which go with files of 0 and 1 as well as with files of 0 and 255.
    Bit,
    /// Indices into a palette of classes, where 255 is void.
    Palette,
    /// Indices into the list of its colours, which mean nothing by themselves.
    Colour,
}

/// How files with an alpha channel, or with pixels that have no data, are read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layers {
    /// For trimaps: a file that has clear pixels holds strokes, and those pixels get this value.
    pub unpainted: Option<u16>,
    /// The colour of a set that is held in alpha. A file that is opaque all over in it is all foreground.
    pub paint: Option<Colour>,
    /// Whether the set holds photographs that are cut out, so that every file is read by its alpha.
    pub are_cut_out: bool,
    /// Whether pixels without data count by their values, like any others. NaN and negative numbers count as 0.
    pub has_no_gaps: bool,
}

pub(crate) struct MaskFile {
    pub width: usize,
    pub values: Vec<u16>,
    pub kind: Kind,
    palette: Vec<Colour>,
    pub is_lossy: bool,
    /// The one colour of a file whose values say how much of it there is, as alpha does.
    pub paint: Option<Colour>,
    pub is_cut_out: bool,
    /// [`VOID`] for each pixel that has no data, and 0 for the others. It may be empty if all have.
    pub gaps: Vec<u8>,
}

impl MaskFile {
    pub fn open(entry: &Entry, layers: Layers) -> Result<Self> {
        Self::from_raster(decode(entry, Purpose::Labels)?, layers).map_err(|cause| entry.error(cause))
    }

    pub fn from_raster(mut raster: Raster, layers: Layers) -> Result<Self> {
        mark_ignored(&mut raster);
        let Raster { width, channels, samples, has_alpha, palette, depth, is_lossy, gaps, .. } = raster;
        let colours = channels - usize::from(has_alpha);
        ensure!(matches!(colours, 1 | 3), "has {channels} channels; a mask has one, or is in colour");
        let mut kind = if depth == Depth::Unsigned(1) { Kind::Bit } else { Kind::Grey };
        let (values, full) = match samples {
            Samples::Bytes(bytes) => (bytes.into_iter().map(u16::from).collect(), 255),
            Samples::Words(words) => (words, u16::MAX),
            Samples::Floats(mut floats) => {
                let in_gaps = floats.chunks_mut(channels).zip(&gaps).filter(|(_, gap)| **gap == VOID);
                let is_kept = |value: f32| layers.has_no_gaps && (0.0..65_536.0).contains(&value);
                in_gaps.flat_map(|(pixel, _)| pixel).filter(|value| !is_kept(**value)).for_each(|value| *value = 0.0);
                let values = whole_numbers(&floats)?;
                if values.iter().all(|&value| value <= 1) {
                    kind = Kind::Bit;
                }
                (values, 255)
            }
        };
        let gaps = if layers.has_no_gaps || !gaps.contains(&VOID) { Vec::new() } else { gaps };
        let mut file = Self { width, values, kind, palette, is_lossy, paint: None, is_cut_out: false, gaps };
        if !file.palette.is_empty() {
            file.judge_palette();
        } else if channels > 1 {
            file.flatten(channels, colours, full, layers)?;
        }
        Ok(file)
    }

    fn judge_palette(&mut self) {
        let palette = &self.palette;
        let is_ramp = palette.iter().zip(0..=255).all(|(colour, index)| *colour == [index; 3]);
        // An optimiser stores a black and white picture under a palette of those two, in either order.
        let is_two_tone =
            palette.contains(&[255; 3]) && palette.iter().all(|colour| [[0; 3], [255; 3]].contains(colour));
        self.kind = if is_ramp { Kind::Grey } else { Kind::Palette };
        if !is_ramp && is_two_tone && self.values.iter().all(|&index| usize::from(index) < palette.len().min(2)) {
            self.values.iter_mut().for_each(|index| *index = u16::from(palette[usize::from(*index)] != [0; 3]));
            self.kind = Kind::Bit;
        }
    }

    /// Makes one value of each pixel's samples: its alpha where one colour is painted on a clear layer, else its grey
    /// level, else its colour.
    fn flatten(&mut self, channels: usize, colours: usize, full: u16, layers: Layers) -> Result<()> {
        let (samples, unpainted) = (std::mem::take(&mut self.values), layers.unpainted);
        let pixels = || samples.chunks_exact(channels);
        let colour = |pixel: &[u16]| [0, 1, 2].map(|channel| pixel[channel % colours]);
        // An alpha of 0 throughout, over more than one colour, was never set.
        let is_unset =
            || pixels().all(|pixel| pixel[colours] == 0) && pixels().any(|pixel| pixel != &samples[..channels]);
        let has_layer = channels > colours && !is_unset();
        // The faint rim of a stroke is not part of it.
        let faint = unpainted.map_or(0, |_| full / 2);
        let is_clear = |pixel: &[u16]| has_layer && pixel[colours] <= faint;
        let is_unit = self.kind == Kind::Bit;
        let in_bytes = |pixel: &[u16]| {
            colour(pixel).map(|sample| if is_unit { 255 * sample } else { sample / (full / 255) }.min(255) as u8)
        };
        if channels > colours && unpainted.is_none() {
            let painted = || pixels().filter(|pixel| !is_clear(pixel)).map(colour);
            let mut paints = BTreeSet::new();
            painted().any(|paint| paints.insert(paint) && paints.len() > FEW_COLOURS);
            let is_rough = || 3 * painted().zip(painted().skip(1)).filter(|(a, b)| a != b).count() > painted().count();
            let paint = pixels().find(|pixel| !is_clear(pixel)).map(in_bytes).filter(|_| paints.len() == 1);
            let has_clear = pixels().any(is_clear);
            self.is_cut_out = layers.are_cut_out || (has_clear && paints.len() > FEW_COLOURS && is_rough());
            if self.is_cut_out || (has_clear && paints.len() <= 1) || (paint.is_some() && paint == layers.paint) {
                self.values = pixels().map(|pixel| pixel[colours]).collect();
                self.paint = paint.filter(|_| !self.is_cut_out);
                return Ok(());
            }
        }
        if pixels().all(|pixel| is_clear(pixel) || colour(pixel) == [pixel[0]; 3]) {
            let clear = unpainted.unwrap_or(0);
            self.values = pixels().map(|pixel| if is_clear(pixel) { clear } else { pixel[0] }).collect();
            return Ok(());
        }
        ensure!(unpainted.is_none(), "is in colour; a trimap must be grey or have a palette");
        let shown = || pixels().map(|pixel| if is_clear(pixel) { [0; 3] } else { in_bytes(pixel) });
        if self.is_lossy {
            (self.values, self.paint) = coverage(shown)?;
            return Ok(());
        }
        let (mut indices, mut last) = (HashMap::new(), None);
        for colour in shown() {
            if last.is_none_or(|(known, _)| known != colour) {
                let next = indices.len();
                let index = *indices.entry(colour).or_insert(next);
                ensure!(index <= u16::MAX.into(), "has too many colours for a mask; is it a photograph?");
                self.palette.extend((index == next).then_some(colour));
                last = Some((colour, index as u16));
            }
            self.values.extend(last.map(|(_, index)| index));
        }
        self.kind = Kind::Colour;
        self.resolve_tints();
        Ok(())
    }

    /// Replaces colours by their strength, if there are many and all are one colour that fades into black.
    fn resolve_tints(&mut self) {
        let paint = self.palette.iter().copied().max_by_key(strength).unwrap_or_default();
        let level = |colour: &Colour| 255 * u16::from(strength(colour)) / u16::from(strength(&paint).max(1));
        let is_tint = |colour: &Colour| {
            (0..3).all(|part| (u16::from(paint[part]) * level(colour) / 255).abs_diff(colour[part].into()) <= 3)
        };
        if self.palette.len() > FEW_COLOURS && self.palette.iter().all(is_tint) {
            self.values.iter_mut().for_each(|value| *value = level(&self.palette[usize::from(*value)]));
            (self.kind, self.paint) = (Kind::Grey, Some(paint));
        }
    }

    /// The colour in which viewers show a value. A grey level beyond 8 bits has none.
    pub fn colour(&self, value: u16) -> Option<Colour> {
        match self.kind {
            // Black on a clear layer must differ from the layer.
            _ if value > 0 && self.paint.is_some_and(|paint| paint != [0; 3]) => self.paint,
            Kind::Bit => Some([if value == 0 { 0 } else { 255 }; 3]),
            Kind::Grey => grey(value),
            Kind::Palette | Kind::Colour => self.palette.get(usize::from(value)).copied(),
        }
    }

    /// Replaces the indices of a palette by their shades, if all that are used are grey.
    pub fn resolve_shades(&mut self) {
        let is_shade = |&index: &u16| self.colour(index).is_some_and(is_grey);
        if self.kind == Kind::Palette && self.distinct().iter().all(is_shade) {
            self.values.iter_mut().for_each(|value| *value = self.palette[usize::from(*value)][0].into());
            self.kind = Kind::Grey;
        }
    }

    /// The values of the pixels that have data.
    pub fn distinct(&self) -> BTreeSet<u16> {
        let mut is_found = vec![false; usize::from(self.values.iter().copied().max().unwrap_or(0)) + 1];
        let known = self.values.iter().enumerate().filter(|&(pixel, _)| self.gaps.get(pixel) != Some(&VOID));
        known.for_each(|(_, &value)| is_found[usize::from(value)] = true);
        (0..=u16::MAX).zip(is_found).filter_map(|(value, is_found)| is_found.then_some(value)).collect()
    }
}

/// Makes gaps of NaN, and of a file's one negative whole number: LabelMe ignores −1, and PyTorch −100.
fn mark_ignored(raster: &mut Raster) {
    let Samples::Floats(values) = &raster.samples else { return };
    let is_new = |index: usize| raster.gaps.get(index / raster.channels) != Some(&VOID);
    let negative = (0..values.len()).find(|&index| values[index] < 0.0 && is_new(index)).map(|index| values[index]);
    let is_ignored = |&value: &f32| value.is_nan() || (Some(value) == negative && value.fract() == 0.0);
    let is_gap: Vec<bool> = values.chunks(raster.channels).map(|pixel| pixel.iter().any(is_ignored)).collect();
    raster.mark_gaps(|pixel| is_gap[pixel]);
}

/// Whole numbers as they are. Ids above 65535 are folded into 16 bits, and stay apart from 0 and mostly from each
/// other. Fractions are soft edges, and become 8-bit levels.
fn whole_numbers(values: &[f32]) -> Result<Vec<u16>> {
    let is_soft = values.iter().any(|value| value.fract() != 0.0);
    let allowed = if is_soft { 0.0..=255.0 } else { 0.0..=f32::MAX };
    let white = if is_soft && values.iter().all(|&value| value <= 1.0) { 255.0 } else { 1.0 };
    let stray = values.iter().find(|value| !allowed.contains(*value));
    ensure!(
        stray.is_none(),
        "holds the value {}; a mask has whole numbers from 0 up, or fractions up to 255",
        stray.unwrap_or(&0.0)
    );
    let folded = |value: u64| u16::try_from(value).unwrap_or(value as u16 | 1 << 15);
    Ok(values.iter().map(|value| folded((white * value).round() as u64)).collect())
}

fn strength(colour: &Colour) -> u8 {
    colour[0].max(colour[1]).max(colour[2])
}

/// How much of its one colour each pixel of a lossy file has, and roughly which that is. Compression has made thousands
/// of it.
fn coverage<I: Iterator<Item = Colour>>(pixels: impl Fn() -> I) -> Result<(Vec<u16>, Option<Colour>)> {
    const DARK: u8 = 48;
    const NOISE: f64 = 64.0;
    let strongest = pixels().map(|pixel| strength(&pixel)).max().unwrap_or(0);
    if strongest < DARK {
        return Ok((pixels().map(|_| 0).collect(), None));
    }
    let lit = || pixels().filter(|pixel| strength(pixel) > strongest / 3).map(|pixel| pixel.map(f64::from));
    let count = lit().count() as f64;
    let paint = lit().fold([0.0; 3], |sums, pixel| [0, 1, 2].map(|part| sums[part] + pixel[part] / count));
    let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let share = |pixel: [f64; 3]| dot(pixel, paint) / dot(paint, paint);
    let is_other = |pixel: &[f64; 3]| (0..3).any(|part| (pixel[part] - share(*pixel) * paint[part]).abs() > NOISE);
    ensure!(
        (lit().filter(is_other).count() as f64) < 0.05 * count,
        "is lossy and in several colours; if it is a mask and not a photograph, export it again as a PNG"
    );
    let brightest = paint.into_iter().fold(0.0, f64::max);
    let levels = pixels().map(|pixel| (share(pixel.map(f64::from)) * brightest).round().min(255.0) as u16);
    Ok((levels.collect(), Some(paint.map(|part| if 2.0 * part > brightest { 255 } else { 0 }))))
}
