//! The samples of a file as it stores them, before they are taken for an image or for labels.

use std::path::Path;

use image::DynamicImage;
use image::metadata::Orientation;
use ndarray::{ArrayView3, Axis};

use crate::data::{Depth, MAX_FILE_BYTES, VOID, check_shape};
use crate::{Result, ensure};

/// What a decoder gives. Its caller names the file.
pub(crate) type Decoded<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(crate) type Colour = [u8; 3];

/// The colour of a grey level. One beyond 8 bits has none.
pub(crate) fn grey(level: u16) -> Option<Colour> {
    u8::try_from(level).ok().map(|level| [level; 3])
}

pub(crate) fn is_grey(colour: Colour) -> bool {
    colour == [colour[0]; 3]
}

/// What a file is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Picture,
    /// Palettes keep their indices, and samples of a few bits their values.
    Labels,
}

pub(crate) enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    /// Also integers that are signed or wider.
    Floats(Vec<f32>),
}

fn rearranged<T: Copy>(values: &[T], shape: [usize; 3], order: [usize; 3], reversed: &[usize]) -> Vec<T> {
    let mut view = ArrayView3::from_shape(shape, values).expect("a checked shape").permuted_axes(order);
    reversed.iter().for_each(|&axis| view.invert_axis(Axis(axis)));
    view.iter().copied().collect()
}

impl Samples {
    pub fn of_numbers<T>(values: Vec<T>, convert: impl Fn(T) -> f32) -> Self {
        Self::Floats(values.into_iter().map(convert).collect())
    }

    /// One byte for each sample of rows that hold several in a byte.
    pub fn unpacked(bytes: &[u8], width: usize, bits: usize) -> Self {
        let sample = move |row: &[u8], x: usize| row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
        let rows = bytes.chunks_exact((width * bits).div_ceil(8));
        Self::Bytes(rows.flat_map(|row| (0..width).map(move |x| sample(row, x))).collect())
    }

    /// One sample as a number.
    #[inline]
    pub fn at(&self, index: usize) -> f32 {
        match self {
            Self::Bytes(values) => values[index].into(),
            Self::Words(values) => values[index].into(),
            Self::Floats(values) => values[index],
        }
    }

    pub fn into_floats(self) -> Vec<f32> {
        match self {
            Self::Bytes(values) => values.into_iter().map(f32::from).collect(),
            Self::Words(values) => values.into_iter().map(f32::from).collect(),
            Self::Floats(values) => values,
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Bytes(values) => values.len(),
            Self::Words(values) => values.len(),
            Self::Floats(values) => values.len(),
        }
    }

    /// The samples of an array of some shape, after its axes have been swapped or reversed.
    pub fn rearranged(self, shape: [usize; 3], order: [usize; 3], reversed: &[usize]) -> Self {
        match self {
            Self::Bytes(values) => Self::Bytes(rearranged(&values, shape, order, reversed)),
            Self::Words(values) => Self::Words(rearranged(&values, shape, order, reversed)),
            Self::Floats(values) => Self::Floats(rearranged(&values, shape, order, reversed)),
        }
    }
}

/// Samples in height × width × channels order.
pub(crate) struct Raster {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub samples: Samples,
    /// Whether the last channel is opacity.
    pub has_alpha: bool,
    /// If there is one, the samples are indices into it.
    pub palette: Vec<Colour>,
    pub depth: Depth,
    pub is_lossy: bool,
    /// [`VOID`] for each pixel that has no data, and 0 for the others. It may be empty if all have.
    pub gaps: Vec<u8>,
    /// The scale and offset that turn each channel's samples into measurements. Empty if the file has none.
    pub calibration: Vec<[f32; 2]>,
}

/// The bytes in a file, unless they are too many to read in one piece.
pub(crate) fn checked_len(path: &Path) -> Decoded<u64> {
    let len = path.metadata()?.len();
    if len > MAX_FILE_BYTES {
        return Err(format!("it is too large; a file may have {} GiB", MAX_FILE_BYTES >> 30).into());
    }
    Ok(len)
}

impl Raster {
    pub fn new(width: usize, height: usize, channels: usize, samples: Samples) -> Result<Self> {
        check_shape(width, height, channels)?;
        ensure!(samples.len() == width * height * channels, "its samples do not fill {width}×{height} pixels");
        Ok(Self {
            width,
            height,
            channels,
            depth: match samples {
                Samples::Bytes(_) => Depth::Unsigned(8),
                Samples::Words(_) => Depth::Unsigned(16),
                Samples::Floats(_) => Depth::Float,
            },
            samples,
            has_alpha: false,
            palette: Vec::new(),
            is_lossy: false,
            gaps: Vec::new(),
            calibration: Vec::new(),
        })
    }

    /// One raster with the channels of several, in order. There is at least one.
    pub fn joined(mut parts: Vec<Self>) -> Decoded<Self> {
        fn woven<'a, T: Copy + 'a>(parts: &'a [Raster], values: impl Fn(&'a Samples) -> Option<&'a Vec<T>>) -> Vec<T> {
            let parts: Vec<_> = parts.iter().filter_map(|part| Some((values(&part.samples)?, part.channels))).collect();
            let mut all = Vec::with_capacity(parts.iter().map(|part| part.0.len()).sum());
            for pixel in 0..parts[0].0.len() / parts[0].1 {
                parts.iter().for_each(|(values, count)| all.extend_from_slice(&values[pixel * count..][..*count]));
            }
            all
        }
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let Self { width, height, depth, .. } = parts[0];
        if parts.iter().any(|part| (part.width, part.height, part.depth) != (width, height, depth)) {
            return Err("its channels differ in size or in their type of number".into());
        }
        let channels = parts.iter().map(|part| part.channels).sum();
        check_shape(width, height, channels)?;
        let samples = match parts[0].samples {
            Samples::Bytes(_) => {
                Samples::Bytes(woven(&parts, |own| if let Samples::Bytes(all) = own { Some(all) } else { None }))
            }
            Samples::Words(_) => {
                Samples::Words(woven(&parts, |own| if let Samples::Words(all) = own { Some(all) } else { None }))
            }
            Samples::Floats(_) => {
                Samples::Floats(woven(&parts, |own| if let Samples::Floats(all) = own { Some(all) } else { None }))
            }
        };
        let is_lossy = parts.iter().any(|part| part.is_lossy);
        let mut all = Self { depth, is_lossy, ..Self::new(width, height, channels, samples)? };
        for part in parts.iter().filter(|part| !part.gaps.is_empty()) {
            all.mark_gaps(|pixel| part.gaps[pixel] == VOID);
        }
        if parts.iter().any(|part| !part.calibration.is_empty()) {
            let lines = |part: &Self| Some(part.calibration.clone()).filter(|own| !own.is_empty());
            all.calibration =
                parts.iter().flat_map(|part| lines(part).unwrap_or(vec![[1.0, 0.0]; part.channels])).collect();
        }
        Ok(all)
    }

    pub fn gaps_mut(&mut self) -> &mut [u8] {
        self.gaps.resize(self.width * self.height, 0);
        &mut self.gaps
    }

    /// Makes gaps of some more pixels.
    pub fn mark_gaps(&mut self, is_gap: impl Fn(usize) -> bool) {
        self.gaps_mut().iter_mut().enumerate().filter(|(pixel, _)| is_gap(*pixel)).for_each(|(_, gap)| *gap = VOID);
    }

    /// Makes gaps of the pixels that have the value for missing data. 0, and any value of 8 bits, also occurs in
    /// single bands of real pixels, so all bands must have it.
    pub fn mark_value(&mut self, missing: f32) {
        let needs_all = missing == 0.0 || matches!(self.samples, Samples::Bytes(_));
        // A band that is called alpha may hold data, so it counts unless the value could be an opacity.
        let could_be_opacity = needs_all || [Some(1.0), Some(255.0), self.depth.max()].contains(&Some(missing));
        let bands = self.channels - usize::from(self.has_alpha && could_be_opacity);
        let least = if needs_all { bands } else { 1 };
        let has_value = |pixel: usize| {
            (0..bands).filter(|band| self.samples.at(pixel * self.channels + band) == missing).count() >= least
        };
        let is_gap: Vec<bool> = (0..self.width * self.height).map(has_value).collect();
        self.mark_gaps(|pixel| is_gap[pixel]);
    }

    pub fn from_picture(picture: DynamicImage) -> Result<Self> {
        let (width, height, colour) = (picture.width() as usize, picture.height() as usize, picture.color());
        let samples = if let Some(flat) = picture.as_flat_samples_u16() {
            Samples::Words(flat.samples.to_vec())
        } else if let Some(flat) = picture.as_flat_samples_f32() {
            Samples::Floats(flat.samples.to_vec())
        } else {
            Samples::Bytes(picture.into_bytes())
        };
        let raster = Self::new(width, height, colour.channel_count().into(), samples)?;
        Ok(Self { has_alpha: colour.has_alpha(), ..raster })
    }

    /// As viewers show it.
    pub fn oriented(self, orientation: Orientation) -> Self {
        let (is_swapped, reversed): (bool, &[usize]) = match orientation {
            Orientation::NoTransforms => return self,
            Orientation::FlipHorizontal => (false, &[1]),
            Orientation::FlipVertical => (false, &[0]),
            Orientation::Rotate180 => (false, &[0, 1]),
            Orientation::Rotate90 => (true, &[1]),
            Orientation::Rotate270 => (true, &[0]),
            Orientation::Rotate90FlipH => (true, &[]),
            Orientation::Rotate270FlipH => (true, &[0, 1]),
        };
        let (shape, order) = ([self.height, self.width, self.channels], if is_swapped { [1, 0, 2] } else { [0, 1, 2] });
        let samples = self.samples.rearranged(shape, order, reversed);
        let has_gaps = !self.gaps.is_empty();
        let gaps =
            if has_gaps { rearranged(&self.gaps, [self.height, self.width, 1], order, reversed) } else { self.gaps };
        Self { height: shape[order[0]], width: shape[order[1]], samples, gaps, ..self }
    }
}
