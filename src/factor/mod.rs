//! High-order factors: losses that do not split into a sum over pixels.

pub mod pascal;
pub(crate) mod primitives;
