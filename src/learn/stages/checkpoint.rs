//! The file in which training keeps its state.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::write_atomically;
use crate::learn::set::Store;
use crate::learn::{Checkpoint, Trainer};
use crate::{At, Backend, Error, Result, profile};

/// A checkpoint is this, the CRC-32 of the rest, the run's fingerprint, and MessagePack.
const MAGIC: &[u8] = b"holseg checkpoint\n";

/// The checkpoint of one run. Without one, it loads and saves nothing.
pub struct CheckpointFile<'a> {
    checkpoint: Option<&'a Checkpoint>,
    /// Of the version, the settings and the examples.
    fingerprint: [u8; 8],
}

impl<'a> CheckpointFile<'a> {
    pub fn new<B: Backend>(trainer: &Trainer<'a, B>, store: &Store<'_>) -> Self {
        let examples: Vec<_> = store.summaries.iter().map(|summary| summary.fingerprints).collect();
        let run = (env!("CARGO_PKG_VERSION"), format!("{:?}", trainer.settings), trainer.margin_type, examples);
        let fingerprint = BuildHasherDefault::<DefaultHasher>::new().hash_one(run).to_le_bytes();
        Self { checkpoint: trainer.checkpoint, fingerprint }
    }

    /// The saved state, if it is there and wanted. Another kind of file in its place is never replaced.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(Checkpoint { path, resume }) = self.checkpoint.filter(|own| own.path.exists()) else {
            return Ok(None);
        };
        let (mut file, mut bytes) = (File::open(path).at(path)?, Vec::new());
        Read::by_ref(&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes).at(path)?;
        if !MAGIC.starts_with(&bytes) {
            return Err(Error::file(path, "is not a holseg checkpoint, or is damaged; move it out of the way"));
        }
        if !resume {
            return Ok(None);
        }
        file.read_to_end(&mut bytes).at(path)?;
        let unusable = |cause| Error::file(path, format!("{cause}; train without `resume=true` to start afresh"));
        let contents = bytes.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk);
        let (_, contents) = contents
            .filter(|(sum, rest)| **sum == crc32fast::hash(rest).to_le_bytes())
            .ok_or(unusable("is damaged"))?;
        let state = contents.strip_prefix(&self.fingerprint).and_then(|state| rmp_serde::from_slice(state).ok());
        state.map(Some).ok_or(unusable("is from other images, labels or options, or another holseg"))
    }

    pub fn save(&self, state: &impl Serialize) -> Result<()> {
        let Some(Checkpoint { path, .. }) = self.checkpoint else { return Ok(()) };
        let _stage = profile::stage("checkpoints");
        let bytes = [&self.fingerprint[..], &rmp_serde::to_vec_named(state).at(path)?].concat();
        write_atomically(path, |file| file.write_all(&[MAGIC, &crc32fast::hash(&bytes).to_le_bytes(), &bytes].concat()))
    }
}
