//! The frozen weights of a DINOv2 vision transformer, and where they come from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

use super::Weights;
use super::file::parse;
use super::positions::Positions;
use super::weights::Sizes;
use crate::backend::HEAD;
use crate::io::{Hub, StoredFile, WEIGHTS_FILE};
use crate::{At, Error, Result};

/// The weights of a Hugging Face `Dinov2Model`. Clones share them. [`Encoder`](crate::unary::Encoder) runs them.
#[derive(Clone)]
pub struct Backbone(Arc<Parts>);

struct Parts {
    checksum: String,
    positions: Positions,
    weights: Weights<Arc<Vec<f32>>>,
}

impl Backbone {
    /// The repository that [`Backbone::fetch`] reads.
    pub const REPOSITORY: &str = "facebook/dinov2-small";
    /// The SHA-256 of the weights published there.
    pub const PUBLISHED_CHECKSUM: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";

    /// Reads `model.safetensors` in a folder, or a file named directly. Any width and depth will do.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = &if folder.is_dir() { folder.join(WEIGHTS_FILE) } else { folder.to_owned() };
        if folder.is_dir() && !path.exists() {
            let cause = format!("has no {WEIGHTS_FILE}; name a folder that holds that file of {}", Self::REPOSITORY);
            return Err(Error::file(folder, cause));
        }
        Self::from_file(StoredFile::read(path)?).at(path)
    }

    fn from_file(StoredFile { bytes, checksum }: StoredFile) -> Result<Self> {
        let (positions, weights) = parse(&bytes)?;
        Ok(Self(Arc::new(Parts { checksum, positions, weights })))
    }

    /// DINOv2-small from the Hugging Face cache, which is first filled if need be. See [`Hub::from_env`].
    ///
    /// `progress` gets the share that has arrived, on the calling thread. It is called only during a download.
    pub fn fetch(progress: &dyn Fn(f64)) -> Result<Self> {
        Self::fetch_from(&Hub::from_env()?, Self::REPOSITORY, Self::PUBLISHED_CHECKSUM, progress)
    }

    /// The same from any hub and repository. The file must have the SHA-256 `checksum`.
    pub fn fetch_from(hub: &Hub, repository: &str, checksum: &str, progress: &dyn Fn(f64)) -> Result<Self> {
        Self::from_file(hub.fetch(repository, checksum, progress)?)
    }

    /// A network of random weights, for checks and tests.
    ///
    /// # Panics
    ///
    /// If `width` is not a positive multiple of 64.
    pub fn random(width: usize, layers: usize, seed: u64) -> Self {
        assert!(width > 0 && width.is_multiple_of(HEAD), "the width must be a positive multiple of {HEAD}");
        Self::random_of(Sizes { width, hidden: 2 * width, layers, side: 5 }, seed)
    }

    /// The same at the sizes of DINOv2-small, to time it without its weights.
    pub(crate) fn random_small() -> Self {
        Self::random_of(Sizes { width: 384, hidden: 1536, layers: 12, side: 37 }, 0)
    }

    fn random_of(sizes: Sizes, seed: u64) -> Self {
        let (mut rng, mut checksum) = (Xoshiro256PlusPlus::seed_from_u64(seed), Sha256::new());
        let made = sizes.assemble(|name, shape| {
            // Every layer keeps values near 1, and the image counts for more than the positions.
            let (middle, spread) = match shape {
                [_] if name.ends_with("bias") => (0.0, 0.1),
                [_] => (1.0, 0.3),
                [1, ..] => (0.0, 0.2),
                _ => (0.0, (3.0 / shape[1..].iter().product::<usize>() as f32).sqrt()),
            };
            let values: Vec<f32> =
                (0..shape.iter().product()).map(|_| middle + spread * rng.random_range(-1.0..1.0)).collect();
            values.iter().for_each(|value| checksum.update(value.to_le_bytes()));
            Ok(values)
        });
        let (positions, weights) = made.expect("drawing numbers cannot fail");
        Self(Arc::new(Parts { checksum: format!("{:x}", checksum.finalize()), positions, weights }))
    }

    /// The SHA-256 of its file, in hexadecimal.
    pub fn checksum(&self) -> &str {
        &self.0.checksum
    }

    /// The number of features of a patch.
    pub fn width(&self) -> usize {
        self.0.weights.width()
    }

    pub(crate) fn positions(&self) -> &Positions {
        &self.0.positions
    }

    pub(crate) fn weights(&self) -> &Weights<Arc<Vec<f32>>> {
        &self.0.weights
    }
}

impl PartialEq for Backbone {
    fn eq(&self, other: &Self) -> bool {
        self.checksum() == other.checksum()
    }
}

impl fmt::Debug for Backbone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (width, layers) = (self.width(), self.weights().layers.len());
        write!(formatter, "Backbone({width} wide, {layers} layers, {:.12})", self.checksum())
    }
}
