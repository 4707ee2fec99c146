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
    /// The pixels of foreground, or of any class.
    pub foreground: usize,
    /// The connected parts of those.
    pub objects: usize,
    /// The same for each class, where the classes have names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub per_class: Vec<PredictedClass>,
    /// See [`Prediction::energy_gap`](crate::Prediction::energy_gap).
    pub energy_gap: f64,
}

/// What has been found of one class in one image.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PredictedClass {
    /// Its name.
    pub class: String,
    /// Its value in the mask.
    pub value: u8,
    /// Its pixels.
    pub area: usize,
    /// Its connected parts.
    pub objects: usize,
}

/// A spreadsheet takes a cell that begins with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// A cell that a spreadsheet shows as it is, and neither runs nor turns into a number or a date.
fn as_text(name: &str) -> String {
    let is_formula = name.trim_start_matches(' ').starts_with(FORMULA_STARTS);
    let has_extension = name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    if is_formula || !has_extension { format!("'{name}") } else { name.to_owned() }
}

/// The same for a class. One that goes by its value is that number.
fn class_as_text(PredictedClass { class, value, .. }: &PredictedClass) -> String {
    let is_misread = |first: char| FORMULA_STARTS.contains(&first) || first.is_ascii_digit() || first == '.';
    let is_plain = *class == value.to_string() || !class.trim_start_matches(' ').starts_with(is_misread);
    if is_plain { class.clone() } else { format!("'{class}") }
}

fn csv_of(rows: &[PredictedImage], has_classes: bool) -> csv::Result<Vec<u8>> {
    let is_ascii = |row: &PredictedImage| row.name.is_ascii() && row.per_class.iter().all(|own| own.class.is_ascii());
    // Without this mark, Excel reads UTF-8 as its own code page.
    let mut bytes = if rows.iter().all(is_ascii) { Vec::new() } else { "\u{feff}".into() };
    // Quotes keep a name with a semicolon in one cell where that is the separator.
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut bytes);
    let measures =
        if has_classes { &["class", "value", "area", "share"][..] } else { &["foreground_area", "foreground_share"] };
    table.write_record([&["image", "page", "width", "height"], measures, &["objects"]].concat())?;
    for row in rows {
        let image = (as_text(&row.name), row.page, row.width, row.height);
        let share = |area: usize| format!("{:.6}", area as f64 / row.with_data.max(1) as f64);
        if !has_classes {
            table.serialize((&image, row.foreground, share(row.foreground), row.objects))?;
        }
        for class in &row.per_class {
            table.serialize((
                &image,
                class_as_text(class),
                class.value,
                class.area,
                share(class.area),
                class.objects,
            ))?;
        }
    }
    table.flush()?;
    drop(table);
    Ok(bytes)
}

pub fn write_table(writer: Writer, path: &Path, rows: &[PredictedImage], has_classes: bool) -> Result<()> {
    writer.write(path, Seal::Beside, &[&csv_of(rows, has_classes).expect("writing into memory")])
}
