//! Files in the cache, which names each by its SHA-256.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::settings::MAX_WEIGHTS_BYTES;
use crate::{At, Error, Result};

/// The bytes of a file of weights, and their SHA-256 in hexadecimal.
pub struct StoredFile {
    pub bytes: Vec<u8>,
    pub checksum: String,
}

impl StoredFile {
    /// Reads a file, unless it is too large to hold weights.
    pub fn read(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).at(path)?;
        if !metadata.is_file() {
            return Err(Error::file(path, "is not a file"));
        }
        if metadata.len() > MAX_WEIGHTS_BYTES {
            let (size, most) = (metadata.len().div_ceil(1 << 20), MAX_WEIGHTS_BYTES >> 20);
            return Err(Error::file(path, format!("has {size} MiB, and weights may have at most {most} MiB")));
        }
        let bytes = fs::read(path).at(path)?;
        Ok(Self { checksum: format!("{:x}", Sha256::digest(&bytes)), bytes })
    }
}
