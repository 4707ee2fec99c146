//! NumPy `.npy` files.

use std::path::Path;

use ndarray::{ArrayD, ArrayView, ArrayViewD, Dimension};
use ndarray_npy::{ViewElement, ViewNpyError, ViewNpyExt, WritableElement, WriteNpyExt};

use super::write_atomically;
use crate::error::At;
use crate::{Error, Result};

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

/// Views the bytes instead of streaming them, so that a header cannot ask for more memory than the file has.
fn read_either<T: ViewElement + Copy, U: ViewElement + Copy>(
    path: &Path,
    types: &str,
    convert: fn(U) -> T,
) -> Result<ArrayD<T>> {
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
