//! Writes the pixels that holseg reads from each image of a folder as `.npy`, with NaN at its gaps, or the error as
//! `.txt`. `benches/tiff_grid.py` compares them with those of other readers.
//!
//!     cargo run --release --example dump_pixels -- IMAGES OUT

use std::path::PathBuf;

use holseg::data::VOID;
use holseg::io::{list_images, npy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [images, out] = <[PathBuf; 2]>::try_from(std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>())
        .map_err(|_| "usage: dump_pixels IMAGES OUT")?;
    std::fs::create_dir_all(&out)?;
    for entry in list_images(&images)? {
        match entry.open() {
            Ok(image) => {
                let mut pixels = image.pixels();
                let gaps = image.gaps().map_or(&[][..], |gaps| gaps.labels());
                let in_gaps = pixels.rows_mut().into_iter().zip(gaps).filter(|(_, gap)| **gap == VOID);
                in_gaps.for_each(|(mut pixel, _)| pixel.fill(f32::NAN));
                npy::write(&entry.output(&out, "npy"), pixels.view())?;
            }
            Err(error) => std::fs::write(entry.output(&out, "txt"), error.to_string())?,
        }
    }
    Ok(())
}
