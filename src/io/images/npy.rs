//! NumPy `.npy` files.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use ndarray::{ArrayD, ArrayView, ArrayViewD, Dimension};
use ndarray_npy::npy::header::{Header, Layout};
use ndarray_npy::{ReadNpyExt, ReadableElement, ViewElement, ViewNpyError, ViewNpyExt, WritableElement, WriteNpyExt};

use super::raster::checked_len;
use super::{Decoded, Raster, Samples};
use crate::data::{Depth, MAX_CHANNELS, check_shape};
use crate::io::{Seal, Writer, write_atomically};
use crate::{At, Error, Result};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// A header of a plain array is far shorter, and has three opening brackets or fewer.
const MAX_HEADER_BYTES: u64 = 4096;
const MAX_BRACKETS: usize = 6;

/// Reads float32, or float64 rounded to float32.
pub fn read_floats(path: &Path) -> Result<ArrayD<f32>> {
    read_either(path, "float32 or float64", |value: f64| value as f32)
}

/// Reads float64, or float32 widened to it.
pub fn read_doubles(path: &Path) -> Result<ArrayD<f64>> {
    read_either(path, "float32 or float64", |value: f32| value.into())
}

/// Reads uint8 or bool.
pub fn read_bytes(path: &Path) -> Result<ArrayD<u8>> {
    read_either(path, "uint8 or bool", |value: bool| value.into())
}

/// Writes an array.
pub fn write<T: WritableElement, D: Dimension>(path: &Path, values: ArrayView<'_, T, D>) -> Result<()> {
    write_atomically(path, |file| values.write_npy(file))
}

/// Writes an array as a command's output.
pub fn write_sealed<T: WritableElement + bytemuck::Pod>(
    writer: Writer,
    path: &Path,
    shape: &[usize],
    values: &[T],
) -> Result<()> {
    let header = Header { type_descriptor: T::type_descriptor(), layout: Layout::Standard, shape: shape.to_vec() };
    let mut head = header.to_bytes().at(path)?.trim_ascii_end().to_vec();
    // With the seal of 32 bytes, the header must still end in a newline at a multiple of 64.
    let len = (head.len() + 33).next_multiple_of(64).max(128);
    head.resize(len - 33, b' ');
    head.push(b'\n');
    head[8..10].copy_from_slice(&u16::try_from(len - 10).at(path)?.to_le_bytes());
    writer.write(path, Seal::Npy, &[&head, bytemuck::cast_slice(values)])
}

/// Views the bytes instead of streaming them, so that a header cannot ask for more memory than the file has.
fn read_either<T: ViewElement + Copy, U: ViewElement + Copy>(
    path: &Path,
    types: &str,
    convert: fn(U) -> T,
) -> Result<ArrayD<T>> {
    path.metadata().at(path)?;
    header(path).map_err(|cause| Error::file(path, format!("cannot be read as a .npy array: {cause}")))?;
    let bytes = std::fs::read(path).at(path)?;
    let array = match ArrayViewD::<T>::view_npy(&bytes) {
        Err(ViewNpyError::WrongDescriptor(_)) => {
            ArrayViewD::<U>::view_npy(&bytes).map(|view| view.as_standard_layout().mapv(convert))
        }
        found => found.map(|view| view.as_standard_layout().into_owned()),
    };
    array.map_err(|cause| match cause {
        ViewNpyError::WrongDescriptor(found) => Error::file(path, format!("holds the type {found}; expected {types}")),
        cause => Error::file(path, format!("cannot be read as a .npy array: {cause}")),
    })
}

/// Reads a header, unless it is so long or so nested that parsing it would take long, or claims more than is there.
fn header(path: &Path) -> Decoded<Header> {
    let (size, mut head) = (checked_len(path)?, Vec::new());
    File::open(path)?.take(MAX_HEADER_BYTES).read_to_end(&mut head)?;
    let text = match head.strip_prefix(MAGIC).ok_or("it does not begin as one")? {
        [1, _, low, high, rest @ ..] | [2 | 3, _, low, high, 0, 0, rest @ ..] => {
            rest.get(..usize::from(u16::from_le_bytes([*low, *high])))
        }
        _ => None,
    };
    let text = text.ok_or("its header is cut short, or too long")?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err("it is not a plain array of numbers".into());
    }
    let header = Header::from_reader(&mut &head[..]).map_err(|_| "its header is damaged")?;
    match header.shape.iter().try_fold(1u64, |count, &len| count.checked_mul(len.max(1) as u64)) {
        Some(count) if count <= size => Ok(header),
        _ => Err(format!("it is cut short: {size} bytes cannot hold the shape {:?}", header.shape).into()),
    }
}

/// Whether three axes are channels × height × width, as PyTorch and rasterio have them, and not the other way round.
fn has_channels_first(shape: &[usize]) -> bool {
    matches!(*shape, [first, second, last] if first <= MAX_CHANNELS && (last > MAX_CHANNELS || 2 * first <= second.min(last)))
}

/// The width, height and channels of an image.
fn image_shape(header: &Header) -> Decoded<[usize; 3]> {
    match header.shape[..] {
        [height, width] => Ok([width, height, 1]),
        [channels, height, width] if has_channels_first(&header.shape) => Ok([width, height, channels]),
        [height, width, channels] => Ok([width, height, channels]),
        _ => Err(format!("its shape is {:?}, not height × width with or without channels", header.shape).into()),
    }
}

/// The same from a file.
pub(crate) fn shape(path: &Path) -> Decoded<[usize; 3]> {
    image_shape(&header(path)?)
}

/// Reads an image of any plain type.
pub(crate) fn raster(path: &Path) -> Decoded<Raster> {
    fn values<T: ReadableElement + Copy>(path: &Path) -> Decoded<Vec<T>> {
        let array = ArrayD::<T>::read_npy(BufReader::new(File::open(path)?))?;
        Ok(if array.is_standard_layout() { array.into_raw_vec_and_offset().0 } else { array.iter().copied().collect() })
    }
    let header = header(path)?;
    let [width, height, channels] = image_shape(&header)?;
    check_shape(width, height, channels)?;
    let kind = header.type_descriptor.as_string().and_then(|name| name.get(1..)).unwrap_or_default();
    let samples = match kind {
        "b1" => Samples::Bytes(values::<bool>(path)?.into_iter().map(u8::from).collect()),
        "u1" => Samples::Bytes(values(path)?),
        "u2" => Samples::Words(values(path)?),
        "f4" => Samples::Floats(values(path)?),
        "f8" => Samples::of_numbers(values(path)?, |value: f64| value as f32),
        "u4" => Samples::of_numbers(values(path)?, |value: u32| value as f32),
        "u8" => Samples::of_numbers(values(path)?, |value: u64| value as f32),
        "i1" => Samples::of_numbers(values::<i8>(path)?, f32::from),
        "i2" => Samples::of_numbers(values::<i16>(path)?, f32::from),
        "i4" => Samples::of_numbers(values(path)?, |value: i32| value as f32),
        "i8" => Samples::of_numbers(values(path)?, |value: i64| value as f32),
        _ => return Err(format!("it holds the type {}; save it as float32", header.type_descriptor).into()),
    };
    let bits = 8 * kind[1..].parse::<u8>()?;
    let depth = match &kind[..1] {
        "b" => Depth::Unsigned(1),
        "u" => Depth::Unsigned(bits),
        "i" => Depth::Signed(bits),
        _ => Depth::Float,
    };
    let mut raster = Raster { depth, ..Raster::new(width, height, channels, samples)? };
    if has_channels_first(&header.shape) {
        raster.samples = raster.samples.rearranged([channels, height, width], [1, 2, 0], &[]);
    }
    Ok(raster)
}
