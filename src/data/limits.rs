//! How large an image may be.

use crate::{Result, ensure};

/// The most pixels that an image or mask may have.
pub const MAX_PIXELS: usize = 1 << 28;
/// The most channels that an image may have.
pub const MAX_CHANNELS: usize = 48;

/// The most values, of all channels together, that an image may have.
pub const MAX_VALUES: usize = 1 << 30;
/// The largest file that is read in one piece. A TIFF is read page by page, and may be larger.
pub const MAX_FILE_BYTES: u64 = 9 << 30;
pub(crate) fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
        "the size is {width}×{height}; 1 to {MAX_PIXELS} pixels are supported"
    );
    Ok(())
}

/// Refuses what a header claims, before any memory is set aside for it.
pub(crate) fn check_shape(width: usize, height: usize, channels: usize) -> Result<()> {
    check_size(width, height)?;
    ensure!(
        (1..=MAX_CHANNELS).contains(&channels),
        "the image has {channels} channels, as height × width × channels; 1 to {MAX_CHANNELS} are supported"
    );
    ensure!(
        width * height <= MAX_VALUES / channels,
        "the size is {width}×{height} in {channels} channels; at most {MAX_VALUES} values are supported"
    );
    Ok(())
}

/// The most scores, of all classes together, that a backend is given in one array: 128 MiB, which every GPU can bind.
pub(crate) const MAX_SCORES: usize = 1 << 25;
