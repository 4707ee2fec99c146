//! Saving the state of training as it goes, so that it can go on from there to the very same model.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::Runs;
use crate::error::At;
use crate::io::write_atomically;
use crate::learn::set::{Estimate, Store, TrainingSet};
use crate::learn::{Epoch, Round, Settings};
use crate::{Error, Result, profile};

/// A checkpoint is this, the CRC-32 of the rest, and MessagePack.
const MAGIC: &[u8] = b"holseg checkpoint\n";

/// Where training keeps its state.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// The file. It is replaced as training goes on, and is left for the caller to remove once the model is safe.
    pub path: PathBuf,
    /// Whether to go on from the file, if there is one.
    pub resume: bool,
}

/// The part of training that a checkpoint was made in.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    WarmStart,
    /// The epochs, or the passes of the cutting-plane method.
    Fit,
    Rounds,
}

/// What has been reported so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub epochs: Vec<Epoch>,
    pub rounds: Vec<Round>,
    /// The result of a test that came before the warm start.
    pub estimate: Option<Estimate>,
}

#[derive(Serialize, Deserialize)]
struct Saved<Positives, State> {
    /// Of the version, the settings and the examples.
    fingerprint: u64,
    phase: Phase,
    history: History,
    positives: Positives,
    state: State,
}

type Heading = Saved<HashMap<usize, Runs>, serde::de::IgnoredAny>;

/// The record of one run. By default it saves nothing.
#[derive(Default)]
pub(crate) struct Journal<'a> {
    path: Option<&'a Path>,
    fingerprint: u64,
    /// The phase to go on in, and the contents of its checkpoint.
    resumed: Option<(Phase, Vec<u8>)>,
    positives: RefCell<HashMap<usize, Runs>>,
    pub history: RefCell<History>,
}

fn unusable(path: &Path, cause: &str) -> Error {
    Error::file(path, format!("{cause}; train without --resume to start afresh"))
}

impl Checkpoint {
    /// The contents of the file, if it is there and wanted. Another kind of file in its place is never replaced.
    fn read(&self) -> Result<Option<Vec<u8>>> {
        let (path, mut bytes) = (&self.path, Vec::new());
        if !path.try_exists().at(path)? {
            return Ok(None);
        }
        let mut file = std::fs::File::open(path).at(path)?;
        Read::by_ref(&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes).at(path)?;
        if !MAGIC.starts_with(&bytes) {
            return Err(Error::file(path, "is not a holseg checkpoint, or is damaged; move it out of the way"));
        }
        if !self.resume {
            return Ok(None);
        }
        file.read_to_end(&mut bytes).at(path)?;
        match bytes.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk) {
            Some((sum, rest)) if *sum == crc32fast::hash(rest).to_le_bytes() => Ok(Some(rest.to_vec())),
            _ => Err(unusable(path, "is damaged")),
        }
    }
}

impl<'a> Journal<'a> {
    /// Opens the record, and refuses a checkpoint that is not of this run.
    pub fn open(checkpoint: Option<&'a Checkpoint>, store: &Store<'_>, settings: &Settings) -> Result<Self> {
        let examples: Vec<_> = store.summaries.iter().map(|summary| summary.fingerprints).collect();
        let run = (env!("CARGO_PKG_VERSION"), format!("{settings:?}"), examples);
        let fingerprint = BuildHasherDefault::<DefaultHasher>::new().hash_one(run);
        let path = checkpoint.map(|checkpoint| &*checkpoint.path);
        let mut journal =
            Self { path, fingerprint, resumed: None, history: RefCell::default(), positives: RefCell::default() };
        let (Some(path), Some(bytes)) = (path, checkpoint.map(Checkpoint::read).transpose()?.flatten()) else {
            return Ok(journal);
        };
        let saved = rmp_serde::from_slice(&bytes).ok().filter(|saved: &Heading| saved.fingerprint == fingerprint);
        let saved =
            saved.ok_or_else(|| unusable(path, "is from other images, labels or options, or another holseg"))?;
        journal.positives = saved.positives.into();
        (journal.resumed, journal.history) = (Some((saved.phase, bytes)), saved.history.into());
        Ok(journal)
    }

    /// Whether training goes on from a checkpoint.
    pub fn is_resumed(&self) -> bool {
        self.resumed.is_some()
    }

    /// Gives a set the labels that had been inferred by the time of the checkpoint.
    pub fn restore_labels(&self, set: &mut TrainingSet<'_>) {
        self.positives.take().iter().for_each(|(&example, runs)| set.store.set_runs(example, runs));
        set.split.recount(&set.store);
    }

    /// The state of a phase: that of the checkpoint if it is from there, or else what `begin` makes of earlier phases.
    pub fn resume_or<T: DeserializeOwned>(&self, phase: Phase, begin: impl FnOnce() -> Result<T>) -> Result<T> {
        match (&self.resumed, self.path) {
            (Some((saved, bytes)), Some(path)) if *saved == phase => {
                let saved = rmp_serde::from_slice::<Saved<serde::de::IgnoredAny, T>>(bytes);
                Ok(saved.map_err(|_| unusable(path, "is from another holseg"))?.state)
            }
            _ => begin(),
        }
    }

    /// Saves a state, with all else that it needs.
    pub fn keep(&self, phase: Phase, store: &Store<'_>, state: &impl Serialize) -> Result<()> {
        let Some(path) = self.path else { return Ok(()) };
        let _stage = profile::stage("checkpoints");
        let (history, positives) = (self.history.borrow().clone(), store.positives());
        let saved = Saved { fingerprint: self.fingerprint, phase, history, positives, state };
        let bytes = rmp_serde::to_vec_named(&saved).at(path)?;
        write_atomically(path, |file| file.write_all(&[MAGIC, &crc32fast::hash(&bytes).to_le_bytes(), &bytes].concat()))
    }
}
