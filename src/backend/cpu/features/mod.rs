//! Computing the feature maps of a tile.

mod filters;
mod layout;
pub(super) mod maps;
mod planes;
pub(super) mod sample;
mod stencil;
