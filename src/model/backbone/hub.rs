//! Weights from the Hugging Face Hub, through the cache that its Python client also uses.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use super::Backbone;
use super::download::{Failure, download};
use super::file::NAME;
use crate::error::At;
use crate::{Error, Result};

const ADVICE: &str = "with --weights DIR";

/// A server and a cache to take weights from.
#[derive(Clone)]
pub struct Hub {
    /// The server's address.
    pub endpoint: String,
    /// The cache's folder.
    pub cache: PathBuf,
    /// An access token. It is sent to the endpoint alone, and only if that refuses a request without it.
    pub token: Option<String>,
    /// Whether only the cache may be used.
    pub offline: bool,
    /// For how long the server may send nothing.
    pub patience: Duration,
}

impl Hub {
    /// The settings that the Python client would use.
    ///
    /// | field | from the first of |
    /// |---|---|
    /// | `endpoint` | `HF_ENDPOINT`, `https://huggingface.co` |
    /// | `cache` | `HF_HUB_CACHE`, `hub` in the home |
    /// | `token` | `HF_TOKEN`, unless `HF_HUB_DISABLE_IMPLICIT_TOKEN` is set |
    /// | `offline` | `HF_HUB_OFFLINE` |
    /// | `patience` | `HF_HUB_DOWNLOAD_TIMEOUT`, 20 seconds |
    ///
    /// The home is `HF_HOME`, or else `huggingface` in `XDG_CACHE_HOME` or in `~/.cache`.
    pub fn from_env() -> Result<Self> {
        let text = |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let is_set =
            |name| text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let folder = |name| {
            let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
            // No shell has expanded a value that was set in a file.
            if let Ok(rest) = path.strip_prefix("~") { Some(env::home_dir()?.join(rest)) } else { Some(path) }
        };
        let caches = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let usual = folder("HF_HOME").or_else(|| Some(caches()?.join("huggingface"))).map(|home| home.join("hub"));
        let homeless = || Error::Invalid(format!("there is no home folder; set HF_HOME, or name the weights {ADVICE}"));
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Ok(Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: folder("HF_HUB_CACHE").or(usual).ok_or_else(homeless)?,
            token: text("HF_TOKEN").filter(|_| !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_set("HF_HUB_OFFLINE"),
            patience: Duration::from_secs(seconds.unwrap_or(20)),
        })
    }

    /// The weights of a repository, whose SHA-256 must be `checksum`. No request is made if the cache has them.
    ///
    /// A damaged copy is fetched again. A failed download leaves nothing that could be taken for the file.
    pub fn fetch(&self, repository: &str, checksum: &str, progress: &(dyn Fn(f64) + Sync)) -> Result<Backbone> {
        let failed = |cause: &str| {
            Error::Invalid(format!("cannot get {repository}: {cause}; or name a folder that holds its {NAME} {ADVICE}"))
        };
        // The cache names a blob by its SHA-256, so it is found whichever release is now the latest.
        let blob = self.folder(repository).join("blobs").join(checksum);
        if let Some(backbone) = Backbone::open(&blob).ok().filter(|backbone| backbone.checksum() == checksum) {
            return Ok(backbone);
        }
        let mut first_download = true;
        loop {
            let mut lack = format!("it is not in {}", self.cache.display());
            if let Some(path) = self.latest(repository) {
                match Backbone::open(&path) {
                    Ok(backbone) if backbone.checksum() == checksum => return Ok(backbone),
                    _ if self.offline => lack = format!("{} is damaged or another release", path.display()),
                    found => discard(&path, found.ok())?,
                }
            }
            if self.offline {
                return Err(failed(&format!("{lack}, and HF_HUB_OFFLINE is set. Unset it")));
            }
            let cause = match download(self, repository, checksum, progress) {
                Ok(path) => match Backbone::open(&path) {
                    Ok(backbone) if backbone.checksum() == checksum => return Ok(backbone),
                    Ok(other) if path.canonicalize().is_ok_and(|blob| blob.ends_with(other.checksum())) => {
                        let (endpoint, found) = (&self.endpoint, other.checksum());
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

    /// A repository's folder in the cache.
    pub(super) fn folder(&self, repository: &str) -> PathBuf {
        self.cache.join(format!("models--{}", repository.replace('/', "--")))
    }

    /// The weights of the latest release that the cache holds.
    fn latest(&self, repository: &str) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder(repository).join("refs").join("main")).ok()?;
        Some(self.folder(repository).join("snapshots").join(commit.trim()).join(NAME)).filter(|path| path.exists())
    }
}

/// Removes a snapshot's file and the blob that it links to, unless they are a sound copy of another release.
fn discard(path: &Path, found: Option<Backbone>) -> Result<()> {
    let blob = path.canonicalize().at(path)?;
    // The cache names a blob by its SHA-256.
    if found.is_some_and(|found| blob.ends_with(found.checksum())) {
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
