//! One try at downloading a repository's weights into the cache.

use std::error::Error as _;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ureq::Response;

use super::settings::{Failure, MAX_WEIGHTS_BYTES};
use super::{Hub, StoredFile, WEIGHTS_FILE};
use crate::io::output::open_or_create;
use crate::io::write_atomically;

const MAX_REDIRECTS: usize = 5;
const COMMIT: &str = "x-repo-commit";

/// Requests for one file. They follow redirects themselves, to choose where the access token goes.
struct Client<'a> {
    hub: &'a Hub,
    agent: ureq::Agent,
    url: String,
    /// Whether the endpoint has refused a request that had no token.
    wants_token: bool,
}

/// A header's value, if it is fit to be the name of a file in the cache.
fn hex_header(responses: &[Response], name: &str) -> Option<String> {
    let value = responses.iter().find_map(|response| response.header(name))?.trim_start_matches("W/").trim_matches('"');
    (!value.is_empty() && value.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| value.to_owned())
}

/// Downloads the latest weights, going on from an unfinished download, and returns their path in the snapshot.
///
/// They are stored under the SHA-256 that the server gives, or else under the `checksum` that they should have.
pub fn download(hub: &Hub, repository: &str, checksum: &str, progress: &dyn Fn(f64)) -> Result<PathBuf, Failure> {
    let (mut client, folder) = (Client::new(hub, repository), hub.folder(repository));
    let heads = client.call("HEAD", 0)?;
    let commit = hex_header(&heads, COMMIT).ok_or_else(|| client.strange(format!("it gives no {COMMIT}")))?;
    let name = hex_header(&heads, "x-linked-etag").or_else(|| hex_header(&heads, "etag"));
    let blob = folder.join("blobs").join(name.filter(|name| name.len() == checksum.len()).unwrap_or(checksum.into()));
    let snapshot = folder.join("snapshots").join(&commit).join(WEIGHTS_FILE);
    let _lock = lock(&blob).map_err(|cause| client.stopped(cause))?;
    // Another process may have finished while this one waited for the lock.
    if !StoredFile::read(&blob).is_ok_and(|found| blob.ends_with(&found.checksum)) {
        let part = blob.with_extension("part");
        client.receive(open_or_create(&part).map_err(|cause| client.stopped(cause))?, progress)?;
        fs::rename(part, &blob).map_err(|cause| client.stopped(cause))?;
    }
    link(&blob, &snapshot).map_err(|cause| client.stopped(cause))?;
    write_atomically(&folder.join("refs").join("main"), |file| file.write_all(commit.as_bytes()))
        .map_err(|error| Failure::Other(error.to_string()))?;
    Ok(snapshot)
}

/// Waits until no other process is downloading a blob. The lock lasts as long as the file that is returned.
fn lock(blob: &Path) -> io::Result<File> {
    let file = open_or_create(&blob.with_extension("lock"))?;
    file.lock().map(|()| file)
}

/// Puts a blob into a snapshot as the Python client does: by a relative link, or on Windows as a copy.
fn link(blob: &Path, snapshot: &Path) -> io::Result<()> {
    fs::create_dir_all(snapshot.parent().expect("a snapshot's folder"))?;
    // Another process may be reading it. Only a link that leads nowhere is replaced.
    if snapshot.exists() {
        return Ok(());
    }
    if snapshot.is_symlink() {
        fs::remove_file(snapshot)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(Path::new("../../blobs").join(blob.file_name().expect("a blob")), snapshot);
    #[cfg(not(unix))]
    fs::copy(blob, snapshot).map(drop)
}

impl<'a> Client<'a> {
    fn new(hub: &'a Hub, repository: &str) -> Self {
        let agent = ureq::builder().try_proxy_from_env(true).redirects(0);
        Self {
            hub,
            agent: agent.timeout_connect(hub.patience).timeout_read(hub.patience).build(),
            url: format!("{}/{repository}/resolve/main/{WEIGHTS_FILE}", hub.endpoint.trim_end_matches('/')),
            wants_token: false,
        }
    }

    /// Each response on the way to the file's bytes from `first` on. Only the endpoint's own origin gets the token, and
    /// only once it has refused a request without.
    fn call(&mut self, method: &str, first: u64) -> Result<Vec<Response>, Failure> {
        let home = self.agent.get(&self.url).request_url().map_err(|error| self.explain(error))?.as_url().clone();
        let (mut url, mut responses) = (home.clone(), Vec::new());
        while responses.len() <= MAX_REDIRECTS {
            let token = self.hub.token.as_ref().filter(|_| url.origin() == home.origin());
            let mut request = self.agent.request_url(method, &url).set("Accept-Encoding", "identity");
            if first > 0 {
                request = request.set("Range", &format!("bytes={first}-"));
            }
            if let Some(token) = token.filter(|_| self.wants_token) {
                request = request.set("Authorization", &format!("Bearer {token}"));
            }
            let response = match request.call() {
                // The Hub answers 404 for what a visitor may not see.
                Err(ureq::Error::Status(401 | 403 | 404, _)) if token.is_some() && !self.wants_token => {
                    self.wants_token = true;
                    continue;
                }
                result => result.map_err(|error| self.explain(error))?,
            };
            let next = response.header("location").filter(|_| response.status() >= 300).map(|place| url.join(place));
            // The version is all that `HEAD` is for.
            let is_answered = method == "HEAD" && response.has(COMMIT);
            responses.push(response);
            match next {
                Some(next) if !is_answered => url = next.map_err(|cause| self.strange(cause.to_string()))?,
                _ => return Ok(responses),
            }
        }
        Err(self.strange("it redirects again and again".into()))
    }

    /// Adds the rest of the file to a part of it.
    fn receive(&mut self, mut part: File, progress: &dyn Fn(f64)) -> Result<(), Failure> {
        let held = part.seek(SeekFrom::End(0)).map_err(|cause| self.stopped(cause))?;
        let response = match self.call("GET", held) {
            Err(Failure::Leftover) => {
                return Err(part.set_len(0).map_or_else(|cause| self.stopped(cause), |()| Failure::Leftover));
            }
            responses => responses?.pop().expect("the last response"),
        };
        // A server may send the whole file instead of the range.
        let mut arrived = if response.status() == 206 { held } else { 0 };
        let size = arrived
            + response
                .header("content-length")
                .and_then(|size| size.parse().ok())
                .unwrap_or(MAX_WEIGHTS_BYTES)
                .min(MAX_WEIGHTS_BYTES);
        let copy = || {
            part.set_len(arrived)?;
            part.seek(SeekFrom::End(0))?;
            let (mut body, mut buffer) = (response.into_reader().take(MAX_WEIGHTS_BYTES), vec![0; 1 << 14]);
            while let count @ 1.. = body.read(&mut buffer)? {
                part.write_all(&buffer[..count])?;
                arrived += count as u64;
                progress(arrived as f64 / size as f64);
            }
            part.sync_all()
        };
        copy().map_err(|cause| self.stopped(cause))
    }

    fn strange(&self, cause: String) -> Failure {
        Failure::Other(format!("{} does not answer as the Hub does ({cause})", self.hub.endpoint))
    }

    fn silent(&self) -> Failure {
        Failure::Other(format!("{} sent nothing for {:?}", self.hub.endpoint, self.hub.patience))
    }

    fn stopped(&self, cause: io::Error) -> Failure {
        match cause.kind() {
            ErrorKind::TimedOut => self.silent(),
            _ => Failure::Other(format!("the download to {} stopped ({cause})", self.hub.cache.display())),
        }
    }

    /// ureq's own messages would quote signed addresses and headers.
    fn explain(&self, error: ureq::Error) -> Failure {
        let endpoint = &self.hub.endpoint;
        Failure::Other(match error {
            ureq::Error::Status(416, _) => return Failure::Leftover,
            ureq::Error::Status(401, _) if self.wants_token => format!("{endpoint} refused the access token"),
            ureq::Error::Status(status, _) => format!("{endpoint} answered with HTTP status {status}"),
            ureq::Error::Transport(error) => match error.source() {
                Some(cause) if cause.downcast_ref().map(io::Error::kind) == Some(ErrorKind::TimedOut) => {
                    return self.silent();
                }
                Some(cause) => format!("{endpoint} cannot be reached ({cause})"),
                None => format!("{endpoint} cannot be reached ({})", error.kind()),
            },
        })
    }
}
