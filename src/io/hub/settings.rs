//! Where the server and the cache are.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Error, Result};

pub const WEIGHTS_FILE: &str = "model.safetensors";
/// Room for DINOv2-base, and small enough to refuse a wrong file at once.
pub const MAX_WEIGHTS_BYTES: u64 = 512 << 20;
pub const ADVICE: &str = "as `weights=DIR`";

pub enum Failure {
    /// What an earlier download left could not be continued, and has been removed.
    #[cfg_attr(not(feature = "download"), expect(dead_code))]
    Leftover,
    Other(String),
}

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

    /// A repository's folder in the cache.
    pub(crate) fn folder(&self, repository: &str) -> PathBuf {
        self.cache.join(format!("models--{}", repository.replace('/', "--")))
    }
}
