//! The samples of a file as it stores them, before they are taken for an image or for labels.

use std::path::Path;

use image::DynamicImage;
use image::metadata::Orientation;
use ndarray::{ArrayView3, Axis};

use super::image::{MAX_CHANNELS, MAX_FILE_BYTES, MAX_VALUES, check_size};
use crate::Result;
use crate::error::ensure;

/// What a decoder gives. Its caller names the file.
pub(super) type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(super) type Colour = [u8; 3];

/// The colour of a grey level. One beyond 8 bits has none.
pub(super) fn grey(level: u16) -> Option<Colour> {
    u8::try_from(level).ok().map(|level| [level; 3])
}

pub(super) fn is_grey(colour: Colour) -> bool {
    colour == [colour[0]; 3]
}

pub(super) enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    /// Also integers that are signed or wider.
    Floats(Vec<f32>),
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

    fn len(&self) -> usize {
        match self {
            Self::Bytes(values) => values.len(),
            Self::Words(values) => values.len(),
            Self::Floats(values) => values.len(),
        }
    }

    /// The samples of an array of some shape, after its axes have been swapped or reversed.
    pub fn rearranged(self, shape: [usize; 3], order: [usize; 3], reversed: &[usize]) -> Self {
        fn of<T: Copy>(values: &[T], shape: [usize; 3], order: [usize; 3], reversed: &[usize]) -> Vec<T> {
            let mut view = ArrayView3::from_shape(shape, values).expect("a checked shape").permuted_axes(order);
            reversed.iter().for_each(|&axis| view.invert_axis(Axis(axis)));
            view.iter().copied().collect()
        }
        match self {
            Self::Bytes(values) => Self::Bytes(of(&values, shape, order, reversed)),
            Self::Words(values) => Self::Words(of(&values, shape, order, reversed)),
            Self::Floats(values) => Self::Floats(of(&values, shape, order, reversed)),
        }
    }
}

/// Samples in height × width × channels order.
pub(super) struct Raster {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub samples: Samples,
    /// Whether the last channel is opacity.
    pub has_alpha: bool,
    /// If there is one, the samples are indices into it.
    pub palette: Vec<Colour>,
    /// The bits of a grey sample, where they are fewer than 8.
    pub bits: Option<usize>,
    pub is_lossy: bool,
}

/// The bytes in a file, unless they are too many to read in one piece.
pub(super) fn checked_len(path: &Path) -> Outcome<u64> {
    let len = path.metadata()?.len();
    if len > MAX_FILE_BYTES {
        return Err(format!("it is too large; a file may have {} GiB", MAX_FILE_BYTES >> 30).into());
    }
    Ok(len)
}

/// Refuses what a header claims, before any memory is set aside for it.
pub(super) fn check_shape(width: usize, height: usize, channels: usize) -> Result<()> {
    check_size(width, height)?;
    ensure!(
        (1..=MAX_CHANNELS).contains(&channels),
        "the image has {channels} channels, as height × width × channels; 1 to {MAX_CHANNELS} are supported"
    );
    ensure!(
        width * height <= MAX_VALUES / channels,
        "the size is {width}×{height} in {channels} channels; at most {MAX_VALUES} values are supported"
    );
    Ok(())
}

impl Raster {
    pub fn new(width: usize, height: usize, channels: usize, samples: Samples) -> Result<Self> {
        check_shape(width, height, channels)?;
        ensure!(samples.len() == width * height * channels, "its samples do not fill {width}×{height} pixels");
        Ok(Self {
            width,
            height,
            channels,
            samples,
            has_alpha: false,
            palette: Vec::new(),
            bits: None,
            is_lossy: false,
        })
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
        Self { height: shape[order[0]], width: shape[order[1]], samples, ..self }
    }
}
