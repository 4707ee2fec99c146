//! The directories of a TIFF file, one at a time.
//!
//! The decoder opens a file only if its whole chain of directories is sound and no tag is repeated. That would make a
//! long stack slow to read, lose all its pages to one damaged one, and refuse much of what tifffile writes. So it is
//! shown a file that has one directory, with only the tags that are wanted.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use tiff_reader::header::{ByteOrder, TiffHeader};
use tiff_reader::source::{FileSource, TiffSource};
use tiff_reader::{Ifd, OpenOptions, TiffFile};

use crate::data::MAX_VALUES;
use crate::io::images::Decoded;

/// A file with some stretches of bytes read as others.
struct Patched {
    file: Arc<FileSource>,
    patches: [(u64, Vec<u8>); 2],
}

impl TiffSource for Patched {
    fn len(&self) -> u64 {
        self.file.len()
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> tiff_reader::error::Result<Vec<u8>> {
        let mut bytes = self.file.read_exact_at(offset, len)?;
        for (start, patch) in &self.patches {
            for at in offset.max(*start)..(offset + len as u64).min(start + patch.len() as u64) {
                bytes[(at - offset) as usize] = patch[(at - start) as usize];
            }
        }
        Ok(bytes)
    }
}

pub struct Tiff {
    file: Arc<FileSource>,
    header: TiffHeader,
}

impl Tiff {
    pub fn open(path: &Path) -> Decoded<Self> {
        let file = Arc::new(FileSource::open(path)?);
        let header = TiffHeader::parse(&file.read_exact_at(0, file.len().min(16) as usize)?)?;
        Ok(Self { file, header })
    }

    pub fn first_offset(&self) -> u64 {
        self.header.first_ifd_offset
    }

    pub fn bytes(&self, offset: u64, len: u64) -> Decoded<Vec<u8>> {
        Ok(self.file.read_exact_at(offset, len.try_into()?)?)
    }

    /// The bytes of an offset, and of a directory's count of entries.
    fn widths(&self) -> [usize; 2] {
        if self.header.is_bigtiff() { [8, 8] } else { [4, 2] }
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.header.byte_order {
            ByteOrder::BigEndian => bytes.iter().fold(0, append),
            ByteOrder::LittleEndian => bytes.iter().rev().fold(0, append),
        }
    }

    fn encoded(&self, number: u64, len: usize) -> Vec<u8> {
        match self.header.byte_order {
            ByteOrder::BigEndian => number.to_be_bytes()[8 - len..].to_vec(),
            ByteOrder::LittleEndian => number.to_le_bytes()[..len].to_vec(),
        }
    }

    /// The page whose directory is at an offset, with the first of each of some tags, and the next directory's offset.
    pub fn page(&self, offset: u64, tags: &[u16]) -> Decoded<(Page, u64)> {
        let [offset_len, count_len] = self.widths();
        let entry_len = 4 + 2 * offset_len;
        let count = usize::from(u16::try_from(self.number(&self.file.read_exact_at(offset, count_len)?))?);
        let body = self.file.read_exact_at(offset + count_len as u64, count * entry_len + offset_len)?;
        let (entries, next) = body.split_at(count * entry_len);

        let mut seen = HashSet::new();
        let is_kept = |entry: &&[u8]| {
            let tag = self.number(&entry[..2]) as u16;
            tags.contains(&tag) && seen.insert(tag)
        };
        let kept: Vec<&[u8]> = entries.chunks(entry_len).filter(is_kept).collect();
        let directory = [self.encoded(kept.len() as u64, count_len), kept.concat(), vec![0; offset_len]].concat();
        let patches = [(offset_len as u64, self.encoded(offset, offset_len)), (offset, directory)];
        let options =
            OpenOptions { block_cache_bytes: 0, decode_output_bytes: 8 * MAX_VALUES, ..OpenOptions::default() };
        let file = TiffFile::from_source_with_options(Arc::new(Patched { file: self.file.clone(), patches }), options)?;
        file.ifd(0)?;
        Ok((Page(file), self.number(next)))
    }
}

/// One directory, ready to be decoded.
pub struct Page(pub TiffFile);

impl Page {
    pub fn tags(&self) -> &Ifd {
        &self.0.ifds()[0]
    }

    pub fn size(&self) -> [usize; 2] {
        [self.tags().width() as usize, self.tags().height() as usize]
    }

    /// The values of a tag of whole numbers. Empty if it is missing.
    pub fn numbers(&self, tag: u16) -> Vec<u64> {
        self.tags().tag(tag).and_then(|tag| tag.value.as_u64_vec()).unwrap_or_default()
    }

    pub fn number(&self, tag: u16) -> Option<u64> {
        self.numbers(tag).first().copied()
    }

    /// The value of a tag of text. Empty if it is missing.
    pub fn text(&self, tag: u16) -> &str {
        self.tags().tag(tag).and_then(|tag| tag.value.as_str()).unwrap_or_default()
    }
}
