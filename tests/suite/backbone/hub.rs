//! Downloads from a mock of the Hub on the loopback interface, into a temporary cache.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use holseg::io::Hub;
use holseg::unary::Backbone;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{assert_says, bytes, tensors};

#[derive(Clone, Copy, Default)]
enum Manner {
    #[default]
    Sound,
    Status(u16),
    CutShort,
    Garbled,
    Silent,
}

#[derive(Default)]
struct Server {
    manner: Manner,
    /// Whether it names the version only in answer to `HEAD`.
    mirror: bool,
    /// Whether it refuses requests without the token `secret`.
    is_private: bool,
    /// Another server that it sends every `GET` to.
    redirect: Option<String>,
    file: Vec<u8>,
    /// The head of each request so far.
    requests: Vec<String>,
    /// Connections that get no answer.
    held: Vec<TcpStream>,
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Server {
    fn answer(&mut self, mut stream: TcpStream) {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let lines: Vec<_> = lines.collect();
        self.requests.push(lines.join("\n"));
        let refusal = match &self.redirect {
            _ if self.is_private && !lines.iter().any(|line| line == "Authorization: Bearer secret") => "401 No".into(),
            Some(other) if lines[0].starts_with("GET") => format!("302 Found\r\nLocation: {other}/file"),
            _ => String::new(),
        };
        if !refusal.is_empty() {
            return write!(stream, "HTTP/1.1 {refusal}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
        let range = lines.iter().find_map(|line| line.strip_prefix("Range: bytes=")?.split_once('-'));
        let (size, etag) = (self.file.len(), checksum(&self.file));
        let (first, last) =
            range.map_or((0, size - 1), |ends| (ends.0.parse().unwrap(), ends.1.parse().unwrap_or(size - 1)));
        let (status, mut body) = match (self.manner, self.file.get(first..=last)) {
            (Manner::Silent, _) => return self.held.push(stream),
            (Manner::Status(status), _) => (status, Vec::new()),
            (_, Some(body @ [_, ..])) => (if range.is_some() { 206 } else { 200 }, body.to_vec()),
            _ => (416, Vec::new()),
        };
        let only_head = lines[0].starts_with("HEAD");
        let version = format!("ETag: \"{etag}\"\r\nX-Repo-Commit: {etag:.40}\r\n");
        let head = format!(
            "HTTP/1.1 {status} Mock\r\nConnection: close\r\nContent-Length: {}\r\n\
             Content-Range: bytes {first}-{last}/{size}\r\n{}\r\n",
            body.len(),
            if only_head || !self.mirror { &version } else { "" }
        );
        match self.manner {
            _ if only_head => body.clear(),
            Manner::CutShort => body.truncate(body.len().div_ceil(2)),
            Manner::Garbled => *body.last_mut().unwrap() ^= 1,
            _ => {}
        }
        // The client may hang up once it has the head.
        stream.write_all(&[head.as_bytes(), &body].concat()).ok();
    }
}

struct Mock {
    hub: Hub,
    server: Arc<Mutex<Server>>,
    checksum: String,
    _cache: TempDir,
}

impl Mock {
    fn new() -> Self {
        let (listener, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let hub = Hub {
            endpoint: format!("http://{}", listener.local_addr().unwrap()),
            cache: cache.path().join("hub"),
            token: None,
            offline: false,
            patience: Duration::from_secs(600),
        };
        let file = bytes(&tensors(64, 1, 0));
        let (checksum, server) = (checksum(&file), Arc::new(Mutex::new(Server { file, ..Server::default() })));
        let shared = server.clone();
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| shared.lock().unwrap().answer(stream.unwrap()))
        });
        Self { hub, server, checksum, _cache: cache }
    }

    /// The Hub and a mirror of it.
    fn both() -> [Self; 2] {
        let mirror = Self::new();
        mirror.server.lock().unwrap().mirror = true;
        [Self::new(), mirror]
    }

    fn fetch_with(&self, hub: &Hub) -> holseg::Result<Backbone> {
        Backbone::fetch_from(hub, "tiny/dinov2", &self.checksum, &|_| {})
    }

    fn fetch(&self, manner: Manner) -> holseg::Result<Backbone> {
        self.server.lock().unwrap().manner = manner;
        self.fetch_with(&self.hub)
    }

    #[track_caller]
    fn succeeds(&self) {
        assert_eq!(self.fetch(Manner::Sound).unwrap().checksum(), self.checksum);
    }

    /// The requests since the last call.
    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.server.lock().unwrap().requests)
    }

    fn repository(&self) -> PathBuf {
        self.hub.cache.join("models--tiny--dinov2")
    }

    /// Where the Python client looks for the file.
    fn snapshot(&self) -> PathBuf {
        let commit = fs::read_to_string(self.repository().join("refs/main")).unwrap();
        self.repository().join("snapshots").join(commit).join("model.safetensors")
    }
}

#[test]
fn a_download_reports_progress_and_is_never_repeated() {
    for mock in Mock::both() {
        let shares = Mutex::new(Vec::new());
        let hub = Hub { token: Some("secret".into()), ..mock.hub.clone() };
        Backbone::fetch_from(&hub, "tiny/dinov2", &mock.checksum, &|share| shares.lock().unwrap().push(share)).unwrap();
        let shares = shares.into_inner().unwrap();
        assert!(shares.is_sorted() && shares[0] < 1.0 && shares.last() == Some(&1.0));
        let requests = mock.requests();
        assert!(requests.last().unwrap().starts_with("GET /tiny/dinov2/resolve/main/model.safetensors "));
        assert!(!requests.concat().contains("secret"));
        assert_eq!(checksum(&fs::read(mock.snapshot()).unwrap()), mock.checksum);

        mock.succeeds();
        mock.fetch_with(&Hub { offline: true, ..hub }).unwrap();
        assert!(mock.requests().is_empty());
    }
}

#[test]
fn the_token_goes_only_to_an_endpoint_that_asks_for_it() {
    for store_is_private in [false, true] {
        let (mock, store) = (Mock::new(), Mock::new());
        mock.server.lock().unwrap().is_private = true;
        mock.server.lock().unwrap().redirect = Some(store.hub.endpoint.clone());
        store.server.lock().unwrap().is_private = store_is_private;
        let with = |token: &str| mock.fetch_with(&Hub { token: Some(token.into()), ..mock.hub.clone() });
        assert_says(with("wrong"), &["refused the access token"]);
        assert_eq!(with("secret").is_ok(), !store_is_private);
        let elsewhere = store.requests();
        assert!(elsewhere.len() == 1 && !elsewhere[0].contains("Authorization"), "{elsewhere:?}");
    }
}

#[test]
fn two_downloads_at_once_fetch_the_file_once() {
    let mock = Mock::new();
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| mock.succeeds())));
    assert_eq!(mock.requests().iter().filter(|request| request.starts_with("GET")).count(), 1);
}

#[test]
fn each_failure_is_explained_and_the_next_try_works() {
    let cases = [
        (Manner::Status(404), "HTTP status 404"),
        (Manner::Status(503), "HTTP status 503"),
        (Manner::CutShort, "stopped"),
        (Manner::Garbled, "SHA-256"),
    ];
    for (mock, (manner, cause)) in cases.into_iter().flat_map(|case| Mock::both().map(|mock| (mock, case))) {
        assert_says(mock.fetch(manner), &["tiny/dinov2", cause, "`weights=DIR`"]);
        assert_says(mock.fetch_with(&Hub { offline: true, ..mock.hub.clone() }), &["is not in", "HF_HUB_OFFLINE"]);
        mock.succeeds();
    }
}

#[test]
fn a_server_that_is_absent_or_silent_is_given_up() {
    let mock = Mock::new();
    // The client's end of a connection holds a port on which nothing can be listening.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let absent = Hub { endpoint: format!("http://{}", client.local_addr().unwrap()), ..mock.hub.clone() };
    assert_says(mock.fetch_with(&absent), &[&absent.endpoint, "cannot be reached", "`weights=DIR`"]);
    mock.succeeds();

    let mut mock = Mock::new();
    mock.hub.patience = Duration::from_millis(50);
    assert_says(mock.fetch(Manner::Silent), &["sent nothing for 50ms", "`weights=DIR`"]);
}

#[test]
fn a_partial_download_is_continued() {
    let mock = Mock::new();
    mock.fetch(Manner::CutShort).unwrap_err();
    mock.succeeds();
    let half = mock.server.lock().unwrap().file.len() / 2;
    assert!(mock.requests().last().unwrap().contains(&format!("bytes={half}-")));
}

#[test]
fn a_damaged_partial_download_is_replaced() {
    for halves in [1, 2, 3] {
        let mock = Mock::new();
        mock.fetch(Manner::CutShort).unwrap_err();
        let part = mock.repository().join(format!("blobs/{}.part", mock.checksum));
        fs::write(&part, vec![0; halves * fs::read(&part).unwrap().len()]).unwrap();
        mock.succeeds();
    }
}

#[test]
fn a_damaged_cache_is_reported_offline_and_mended_online() {
    for mock in Mock::both() {
        mock.succeeds();
        let good = fs::read(mock.snapshot()).unwrap();
        let mut altered = good.clone();
        altered[good.len() - 4] ^= 1;
        for damaged in [&good[..1000], &altered] {
            fs::write(mock.snapshot(), damaged).unwrap();
            assert_says(mock.fetch_with(&Hub { offline: true, ..mock.hub.clone() }), &["model.safetensors is damaged"]);
            mock.succeeds();
            assert!(fs::read(mock.snapshot()).unwrap() == good);
        }
    }
}

#[cfg(unix)]
#[test]
fn another_release_is_refused_but_left_in_the_cache() {
    let (mock, other) = (Mock::new(), bytes(&tensors(64, 1, 1)));
    let wanted = std::mem::replace(&mut mock.server.lock().unwrap().file, other.clone());
    assert_says(mock.fetch(Manner::Sound), &["SHA-256", &mock.checksum]);
    let snapshot = mock.snapshot();
    mock.server.lock().unwrap().file = wanted;
    mock.succeeds();
    assert!(fs::read(snapshot).unwrap() == other);
}
