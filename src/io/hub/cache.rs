//! Finding a file in the cache, or else having it downloaded.

use std::fs;
use std::path::{Path, PathBuf};

#[cfg(feature = "download")]
use super::download::download;
use super::settings::{ADVICE, Failure};
use super::{Hub, StoredFile, WEIGHTS_FILE};
use crate::{At, Error, Result};

#[cfg(not(feature = "download"))]
fn download(_: &Hub, _: &str, _: &str, _: &dyn Fn(f64)) -> std::result::Result<PathBuf, Failure> {
    Err(Failure::Other("it is not in the cache, and holseg was built without its feature `download`".into()))
}

impl Hub {
    /// The weights of a repository, whose SHA-256 must be `checksum`. No request is made if the cache has them.
    ///
    /// A damaged copy is fetched again. A failed download leaves nothing that could be taken for the file.
    pub(crate) fn fetch(&self, repository: &str, checksum: &str, progress: &dyn Fn(f64)) -> Result<StoredFile> {
        let failed = |cause: &str| {
            Error::Invalid(format!(
                "cannot get {repository}: {cause}; or name a folder that holds its {WEIGHTS_FILE} {ADVICE}"
            ))
        };
        // The cache names a blob by its SHA-256, so it is found whichever release is now the latest.
        let blob = self.folder(repository).join("blobs").join(checksum);
        if let Some(file) = StoredFile::read(&blob).ok().filter(|file| file.checksum == checksum) {
            return Ok(file);
        }
        let mut first_download = true;
        loop {
            let mut lack = format!("it is not in {}", self.cache.display());
            if let Some(path) = self.latest(repository) {
                match StoredFile::read(&path) {
                    Ok(file) if file.checksum == checksum => return Ok(file),
                    _ if self.offline => lack = format!("{} is damaged or another release", path.display()),
                    found => discard(&path, found.ok())?,
                }
            }
            if self.offline {
                return Err(failed(&format!("{lack}, and HF_HUB_OFFLINE is set. Unset it")));
            }
            let cause = match download(self, repository, checksum, progress) {
                Ok(path) => match StoredFile::read(&path) {
                    Ok(file) if file.checksum == checksum => return Ok(file),
                    Ok(other) if path.canonicalize().is_ok_and(|blob| blob.ends_with(&other.checksum)) => {
                        let (endpoint, found) = (&self.endpoint, other.checksum);
                        return Err(failed(&format!(
                            "{endpoint} has another release, whose SHA-256 is {found} and is not {checksum}. \
                             Upgrade holseg"
                        )));
                    }
                    found => discard(&path, found.ok()).map(|()| format!("a file whose SHA-256 is not {checksum}"))?,
                },
                Err(Failure::Leftover) => "a size that changes".into(),
                Err(Failure::Other(cause)) => return Err(failed(&format!("{cause}. Try again"))),
            };
            // The first download may have continued a damaged one. The second starts afresh.
            if !std::mem::take(&mut first_download) {
                return Err(failed(&format!("{} sent {cause}. Try again", self.endpoint)));
            }
        }
    }

    /// The weights of the latest release that the cache holds.
    fn latest(&self, repository: &str) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder(repository).join("refs").join("main")).ok()?;
        Some(self.folder(repository).join("snapshots").join(commit.trim()).join(WEIGHTS_FILE))
            .filter(|path| path.exists())
    }
}

/// Removes a snapshot's file and the blob that it links to, unless they are a sound copy of another release.
fn discard(path: &Path, found: Option<StoredFile>) -> Result<()> {
    let blob = path.canonicalize().at(path)?;
    // The cache names a blob by its SHA-256.
    if found.is_some_and(|found| blob.ends_with(&found.checksum)) {
        return Ok(());
    }
    // A link that someone has pointed out of the cache leads to a file that is not ours to remove.
    let blobs = path.ancestors().nth(3).and_then(|repository| repository.join("blobs").canonicalize().ok());
    remove(path)?;
    if blob.parent() == blobs.as_deref() { remove(&blob) } else { Ok(()) }
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|cause| Error::file(path, format!("is damaged and cannot be removed: {cause}")))
}
