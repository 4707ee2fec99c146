//! Comparing paths as the file systems of all platforms do.

use std::path::{Path, PathBuf};

/// A path in lower case. Each byte that is not UTF-8 becomes a private character of its own, so that names in an older
/// encoding stay apart.
pub(crate) fn comparable(path: &Path) -> String {
    const PRIVATE: u32 = 0x10_fe00;
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += &chunk.valid().to_lowercase();
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(PRIVATE + u32::from(byte))));
    }
    text
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|other| found.eq_ignore_ascii_case(other)))
}

/// A path by which the same file is known, however it was reached.
pub(crate) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
