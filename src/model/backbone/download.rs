//! One try at downloading a repository's weights into the cache.

use std::error::Error as _;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;

use hf_hub::api::Progress;
use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};

use super::Hub;
use super::file::{MAX_BYTES, NAME};
use crate::data::write_atomically;

/// Why a download failed.
pub enum Failure {
    /// Another process is downloading the file.
    Busy,
    /// What an earlier download left cannot be continued.
    Leftover,
    Other(String),
}

enum Event {
    Arrived(f64),
    Ended(Result<PathBuf, Failure>),
}

/// Returns the file's path. hf-hub sets no limit on waiting for data, so it runs on a thread that can be left behind.
pub fn download(hub: &Hub, repository: &str, progress: &dyn Fn(f64)) -> Result<PathBuf, Failure> {
    let ((sender, events), own, repository) = (mpsc::channel(), hub.clone(), Repo::model(repository.into()));
    thread::spawn(move || {
        let path = transfer(&own, repository, Relay { sender: sender.clone(), arrived: 0, size: 0 });
        sender.send(Event::Ended(path.map_err(|error| explain(&own, error)))).ok();
    });
    let cause = loop {
        match events.recv_timeout(hub.patience) {
            Ok(Event::Arrived(share)) => progress(share),
            Ok(Event::Ended(result)) => return result,
            Err(RecvTimeoutError::Timeout) => break format!("sent nothing for {:?}", hub.patience),
            Err(RecvTimeoutError::Disconnected) => break "gave an answer that cannot be understood".into(),
        }
    };
    Err(Failure::Other(format!("{} {cause}", hub.endpoint)))
}

fn transfer(hub: &Hub, repository: Repo, relay: Relay) -> Result<PathBuf, ApiError> {
    let api = ApiBuilder::from_cache(Cache::new(hub.cache.clone()))
        .with_endpoint(hub.endpoint.trim_end_matches('/').into())
        .with_token(hub.token.clone())
        .build()?
        .repo(repository.clone());
    match api.download_with_progress(NAME, relay.clone()) {
        Err(ApiError::MissingHeader(_)) => transfer_from_mirror(hub, repository, &api.url(NAME), relay),
        result => result,
    }
}

/// hf-hub learns a file's version from a ranged `GET`. Some mirrors give it only for the `HEAD` that Python sends.
///
/// The file goes straight into the snapshot, as it does with both clients where there are no symbolic links.
fn transfer_from_mirror(hub: &Hub, repository: Repo, url: &str, mut relay: Relay) -> Result<PathBuf, ApiError> {
    const COMMIT: &str = "x-repo-commit";
    let call = |method: &str, redirects: u32| {
        let request = ureq::builder().try_proxy_from_env(true).redirects(redirects).build().request(method, url);
        let authorise = |request: ureq::Request, token| request.set("Authorization", &format!("Bearer {token}"));
        hub.token.iter().fold(request, authorise).call().map_err(Box::new)
    };
    let commit = call("HEAD", 0)?.header(COMMIT).ok_or(ApiError::MissingHeader(COMMIT))?.to_owned();
    // It becomes the name of a folder.
    if commit.is_empty() || !commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(ApiError::InvalidHeader(COMMIT));
    }
    let response = call("GET", 5)?;
    relay.init(response.header("content-length").and_then(|size| size.parse().ok()).unwrap_or(usize::MAX), NAME);
    let (mut body, mut bytes) = (response.into_reader().take(MAX_BYTES), Vec::new());
    while let count @ 1.. = body.by_ref().take(1 << 14).read_to_end(&mut bytes)? {
        relay.update(count);
    }
    let path = hub.cache.join(repository.folder_name()).join("snapshots").join(&commit).join(NAME);
    write_atomically(&path, |file| file.write_all(&bytes)).map_err(io::Error::other)?;
    Cache::new(hub.cache.clone()).repo(repository).create_ref(&commit)?;
    Ok(path)
}

/// ureq's own messages would quote signed addresses and headers.
fn explain(Hub { endpoint, cache, token, .. }: &Hub, error: ApiError) -> Failure {
    Failure::Other(match error {
        ApiError::LockAcquisition(_) => return Failure::Busy,
        ApiError::InvalidResume => return Failure::Leftover,
        ApiError::RequestError(error) => match *error {
            ureq::Error::Status(416, _) => return Failure::Leftover,
            ureq::Error::Status(401, _) if token.is_some() => format!("{endpoint} refused the access token"),
            ureq::Error::Status(status, _) => format!("{endpoint} answered with HTTP status {status}"),
            ureq::Error::Transport(error) => {
                let cause = error.source().map_or_else(|| error.kind().to_string(), ToString::to_string);
                format!("{endpoint} cannot be reached ({cause})")
            }
        },
        ApiError::IoError(cause) => format!("the download to {} stopped ({cause})", cache.display()),
        error => format!("{endpoint} does not answer as the Hub does ({error})"),
    })
}

/// Passes progress to the thread that waits.
#[derive(Clone)]
struct Relay {
    sender: Sender<Event>,
    arrived: usize,
    size: usize,
}

impl Progress for Relay {
    fn init(&mut self, size: usize, _name: &str) {
        (self.arrived, self.size) = (0, size);
    }

    fn update(&mut self, bytes: usize) {
        self.arrived += bytes;
        self.sender.send(Event::Arrived((self.arrived as f64 / self.size.max(1) as f64).min(1.0))).ok();
    }

    fn finish(&mut self) {}
}
