//! One rule for every output: unless the user says otherwise, only a file that holseg has written, and that nobody has
//! changed since, is replaced.
//!
//! Such a file is known by its *seal*, the CRC-32 of all its other bytes. The seal lies where other programs pass over
//! it, and a program that saves the file again either drops it or leaves it wrong.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{check_writable, write_atomically};
use crate::{Error, Result};

/// The kinds of file that can be sealed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Seal {
    /// A text chunk after the header.
    Png,
    /// Spaces and tabs, one for each bit, at the end of the blanks that pad a NumPy header.
    Npy,
    /// A comment at the end of HTML or SVG.
    Markup,
    /// A hidden file beside it, for a format that has no room, such as CSV.
    Beside,
}

/// The bytes of a PNG's signature and header.
const PNG_HEADER: u64 = 33;
/// The fewest bytes of a NumPy header that has room for a seal.
const MIN_NPY_HEADER: u64 = 128;

fn hidden_beside(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), ".holseg".as_ref()]);
    path.with_file_name(name)
}

impl Seal {
    /// Its bytes, which are equally many for every checksum.
    fn bytes(self, checksum: u32) -> Vec<u8> {
        match self {
            Self::Png => {
                let chunk = format!("tEXtComment\0holseg {checksum:08x}").into_bytes();
                [&(chunk.len() as u32 - 4).to_be_bytes()[..], &chunk, &crc32fast::hash(&chunk).to_be_bytes()].concat()
            }
            Self::Npy => (0..32).map(|bit| if checksum >> bit & 1 == 1 { b'\t' } else { b' ' }).collect(),
            Self::Markup => format!("\n<!-- holseg {checksum:08x} -->\n").into_bytes(),
            Self::Beside => {
                format!("{checksum:08x}: by this, holseg knows that the file is as it wrote it\n").into_bytes()
            }
        }
    }

    /// Where it begins in a file that starts with `head` and has `len` other bytes. None if it has no place there.
    fn offset(self, head: &[u8], len: u64) -> Option<u64> {
        let offset = match (self, head) {
            (Self::Png, _) => PNG_HEADER,
            (Self::Npy, [_, _, _, _, _, _, 1, 0, low, high, ..]) => {
                let header = 10 + u64::from(u16::from_le_bytes([*low, *high]));
                (header >= MIN_NPY_HEADER).then(|| header - 33)?
            }
            (Self::Npy, _) => return None,
            (Self::Markup | Self::Beside, _) => len,
        };
        (offset <= len).then_some(offset)
    }

    fn verify(self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (size, mut found) = (file.get_ref().metadata()?.len(), self.bytes(0));
        let own = if self == Self::Beside { 0 } else { found.len() as u64 };
        let Some(offset) = self.offset(file.fill_buf()?, size.saturating_sub(own)) else { return Ok(false) };
        if self == Self::Beside {
            File::open(hidden_beside(path))?.read_exact(&mut found)?;
        } else {
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut found)?;
        }
        // Most files show here that they have no seal, and need not be read.
        let is_seal = match self {
            Self::Npy => found.contains(&b'\t'),
            _ => found.windows(6).any(|word| word == b"holseg"),
        };
        let mut checksum = crc32fast::Hasher::new();
        for (start, end) in [(0, offset), (offset + own, size)].into_iter().filter(|_| is_seal) {
            file.seek(SeekFrom::Start(start))?;
            let mut part = file.by_ref().take(end - start);
            while let count @ 1.. = part.fill_buf().inspect(|bytes| checksum.update(bytes))?.len() {
                part.consume(count);
            }
        }
        Ok(is_seal && found == self.bytes(checksum.finalize()))
    }

    /// Whether holseg has written a file of this kind, and nobody has changed it.
    pub fn is_on(self, path: &Path) -> bool {
        self.verify(path).unwrap_or(false)
    }
}

/// Writes the files that commands produce.
///
/// ```
/// use holseg::io::{Seal, Writer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = &folder.path().join("report.html");
/// let writer = Writer { overwrite: false };
/// writer.write(path, Seal::Markup, &[b"<p>first</p>"])?;
/// writer.write(path, Seal::Markup, &[b"<p>second</p>"])?;
/// std::fs::write(path, "<p>my notes</p>").unwrap();
/// assert!(writer.write(path, Seal::Markup, &[b"<p>third</p>"]).is_err());
/// # Ok::<(), holseg::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Writer {
    /// Whether to replace files that holseg has not written, or that have been changed since.
    pub overwrite: bool,
}

impl Writer {
    /// Fails if there is a file at `path` that must not be replaced. An empty one holds nothing to lose.
    pub fn check_replaceable(self, path: &Path, seal: Seal) -> Result<()> {
        match path.metadata() {
            Ok(found) if !found.is_file() => check_writable(path),
            Ok(found) if !self.overwrite && found.len() > 0 && !seal.is_on(path) => Err(Error::file(
                path,
                "is not as holseg wrote it, or was not written by holseg; choose another name, or add `overwrite=true`",
            )),
            _ => Ok(()),
        }
    }

    /// Fails if [`Writer::write`] would, so that a command can refuse before it does its work.
    pub fn check(self, path: &Path, seal: Seal) -> Result<()> {
        self.check_replaceable(path, seal).and_then(|()| check_writable(path))
    }

    /// Writes some parts as one sealed file, whole or not at all. The first part holds the file's header.
    pub fn write(self, path: &Path, seal: Seal, parts: &[&[u8]]) -> Result<()> {
        self.check_replaceable(path, seal)?;
        let mut checksum = crc32fast::Hasher::new();
        parts.iter().for_each(|part| checksum.update(part));
        let (bytes, len) = (seal.bytes(checksum.finalize()), parts.iter().map(|part| part.len() as u64).sum());
        let mut content = parts.to_vec();
        match seal {
            Seal::Png | Seal::Npy => {
                let offset = seal.offset(parts[0], len).ok_or_else(|| Error::file(path, "has no header to seal"))?;
                let (before, after) = parts[0].split_at(offset as usize);
                content.splice(..1, [before, &bytes, after]);
            }
            Seal::Markup => content.push(&bytes),
            Seal::Beside => {}
        }
        write_atomically(path, |file| content.iter().try_for_each(|part| file.write_all(part)))?;
        if seal == Seal::Beside {
            write_atomically(&hidden_beside(path), |file| file.write_all(&bytes))?;
        }
        Ok(())
    }
}
