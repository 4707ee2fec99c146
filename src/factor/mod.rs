//! High-order factors: losses that do not split into a sum over pixels.

pub(crate) mod cardinality;
pub mod convexity;
pub mod lbc;
#[doc(hidden)]
pub mod order;
#[doc(hidden)]
pub mod pascal;
pub(crate) mod primitives;
mod rows;
