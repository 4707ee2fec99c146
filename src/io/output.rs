//! Writing files so that a failure never leaves half of one.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use super::paths::comparable;
use crate::{At, Error, Result};

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_in(folder: &Path) -> std::io::Result<NamedTempFile> {
    // Created like any other file, so that the result has the usual permissions rather than the owner's alone.
    tempfile::Builder::new().prefix(".holseg").make_in(folder, |path| File::create_new(path))
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be written: {cause}"))
}

/// Fails if [`write_atomically`] could not create `path`. Leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
    if path.is_dir()
        || path.as_os_str().as_encoded_bytes().last().is_some_and(|&last| std::path::is_separator(last.into()))
    {
        return Err(Error::file(path, "is a folder; name a file"));
    }
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::file(path, "is a device or a pipe; name a file"));
    }
    let existing = folder_of(path).ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    temporary_in(existing).map(drop).map_err(|cause| unwritable(path, cause))
}

/// Fails if writing `path` would replace one of the inputs.
pub fn refuse_inputs<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    match path.canonicalize() {
        Ok(existing) if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing)) => {
            Err(Error::file(path, "is an input and would be overwritten"))
        }
        _ => Ok(()),
    }
}

/// Writes a file beside `path` and renames it into place. Missing folders are created.
pub fn write_atomically<E: std::fmt::Display>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> std::result::Result<(), E>,
) -> Result<()> {
    let folder = folder_of(path);
    let temporary =
        fs::create_dir_all(folder).and_then(|()| temporary_in(folder)).map_err(|cause| unwritable(path, cause))?;
    let mut writer = BufWriter::new(temporary.as_file());
    write(&mut writer).map_err(|cause| unwritable(path, cause))?;
    writer.flush().and_then(|()| temporary.as_file().sync_all()).map_err(|cause| unwritable(path, cause))?;
    drop(writer);
    temporary.persist(path).map(drop).at(path)
}

/// Opens a file for writing, and keeps what it holds. It and its folders are created if they are missing.
pub(crate) fn open_or_create(path: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder_of(path))?;
    File::options().write(true).create(true).truncate(false).open(path)
}

/// The sole right to write a file, which ends when this is dropped or its process dies.
pub struct Claim {
    _lock: File,
    path: PathBuf,
}

impl Claim {
    /// Fails if another process has claimed `path`. Missing folders are created.
    pub fn new(path: &Path) -> Result<Self> {
        let mut name = OsString::from(".");
        name.extend([path.file_name().unwrap_or_default(), ".lock".as_ref()]);
        let lock_path = folder_of(path).join(name);
        let lock = open_or_create(&lock_path).map_err(|cause| unwritable(path, cause))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Error::file(path, "is being written by another run; choose another name"))
            }
            // Some network file systems have no locks, and training must still work there.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self { _lock: lock, path: lock_path }),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // One that is left behind blocks nobody.
        fs::remove_file(&self.path).ok();
    }
}

/// A path as the file system will understand it, although its last parts may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut parts = path.components();
    path.canonicalize().unwrap_or_else(|_| match parts.next_back() {
        Some(Component::ParentDir) => resolved(parts.as_path()).parent().map_or_else(PathBuf::new, Path::to_owned),
        Some(last) => resolved(parts.as_path()).join(last),
        None => Path::new(".").canonicalize().unwrap_or_default(),
    })
}

/// A key that two paths share if they may be one file, whether it exists or not. Case is ignored, as it is by the file
/// systems of Windows and macOS.
pub fn place_of(path: &Path) -> String {
    comparable(&resolved(path))
}
