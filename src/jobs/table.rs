//! The measurements of predicted masks, and their CSV file.

use std::path::Path;

use serde::Serialize;

use crate::Result;
use crate::io::{Seal, Writer};

/// The result on one image.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PredictedImage {
    /// The path of the image.
    pub image: String,
    /// Its path below the input that it was found in.
    #[serde(skip)]
    pub(super) name: String,
    /// Its page, in a file of several.
    pub page: Option<usize>,
    /// The path of its mask.
    pub mask: String,
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// The pixels that have data.
    #[serde(skip)]
    pub(super) with_data: usize,
    /// The pixels of foreground.
    pub foreground: usize,
    /// The connected parts of the foreground.
    pub objects: usize,
    /// See [`Prediction::energy_gap`](crate::Prediction::energy_gap).
    pub energy_gap: f64,
}

/// A spreadsheet takes a cell that begins with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// A cell that a spreadsheet shows as it is, and neither runs nor turns into a number or a date.
fn as_text(name: &str) -> String {
    let is_formula = name.trim_start_matches(' ').starts_with(FORMULA_STARTS);
    let has_extension = name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    if is_formula || !has_extension { format!("'{name}") } else { name.to_owned() }
}

fn csv_of(rows: &[PredictedImage]) -> csv::Result<Vec<u8>> {
    // Without this mark, Excel reads UTF-8 as its own code page.
    let mut bytes = if rows.iter().any(|row| !row.name.is_ascii()) { "\u{feff}".into() } else { Vec::new() };
    // Quotes keep a name with a semicolon in one cell where that is the separator.
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut bytes);
    table.write_record(["image", "page", "width", "height", "foreground_area", "foreground_share", "objects"])?;
    for row in rows {
        let share = format!("{:.6}", row.foreground as f64 / row.with_data.max(1) as f64);
        table.serialize((as_text(&row.name), row.page, row.width, row.height, row.foreground, share, row.objects))?;
    }
    table.flush()?;
    drop(table);
    Ok(bytes)
}

pub fn write_table(writer: Writer, path: &Path, rows: &[PredictedImage]) -> Result<()> {
    writer.write(path, Seal::Beside, &[&csv_of(rows).expect("writing into memory")])
}
